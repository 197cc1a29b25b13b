"""Matrices by split and epoch: in memory, in a folder and in experiment trackers."""

"""Simulations that check every interval, verdict and finding against a known truth."""

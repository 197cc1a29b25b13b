"""The run format and predictions files."""

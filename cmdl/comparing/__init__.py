"""Whether one run beats another, and where."""

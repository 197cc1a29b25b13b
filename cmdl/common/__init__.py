"""What every layer shares: errors, limits, class names and progress."""

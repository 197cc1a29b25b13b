"""Text, figures and HTML, made from results and plain data."""

"""The one door through which users' labels, scores and ids become arrays."""

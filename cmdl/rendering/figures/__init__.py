"""Pictures. Importing anything from here loads matplotlib, but never pyplot."""

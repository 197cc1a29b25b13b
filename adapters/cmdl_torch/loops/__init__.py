"""Finding the loop that an update is called from, and so the loader and batch that it is of."""

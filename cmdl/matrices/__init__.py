"""The public classes, which are thin over the layers before them."""

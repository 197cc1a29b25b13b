"""cmdl's PyTorch adapter. Users import it as `cmdl.torch`."""

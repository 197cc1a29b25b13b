"""cmdl's Keras adapter. Users import it as `cmdl.keras`."""

"""cmdl's Lightning adapter. Users import it as `cmdl.lightning`."""

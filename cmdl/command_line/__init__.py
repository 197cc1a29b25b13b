"""The `cmdl` command."""

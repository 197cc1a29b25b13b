"""cmdl timed beside its peers. Run it with `nox -s bench`."""

"""cmdl's JAX adapter. Users import it as `cmdl.jax`."""

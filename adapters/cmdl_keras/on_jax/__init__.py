"""Reading and counting the steps of Keras's JAX backend."""

"""cmdl's TensorFlow adapter. Users import it as `cmdl.tensorflow`."""

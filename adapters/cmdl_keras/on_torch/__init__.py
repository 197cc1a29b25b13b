"""Reading and counting the steps of Keras's torch backend."""

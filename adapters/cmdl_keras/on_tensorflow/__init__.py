"""Reading and counting the steps of Keras's TensorFlow backend."""

"""The TensorFlow counter as an interface for the shared cases."""

import tensorflow as tf

import cmdl.tensorflow


def tensorflow_loop(classes, batches, options, jit=False):
    counter = cmdl.tensorflow.ConfusionCounter(classes, weighted=len(batches[0]) > 2, **options)
    signature = [tf.TensorSpec((None, *part.shape[1:]), part.dtype) for part in batches[0]]
    update = tf.function(
        lambda *batch: counter.update(*batch), signature, jit_compile=jit, autograph=False
    )
    for batch in batches:
        update(*batch)
    return counter.matrix()


def tensorflow_xla_loop(classes, batches, options):
    return tensorflow_loop(classes, batches, options, jit=True)

"""The Keras callback as an interface for the shared cases."""

from tests.adapters.keras.models import Batches, Echo, quiet


def keras_callback(classes, batches, options):
    callback = quiet(classes, weighted=len(batches[0]) > 2, **options)
    data = Batches([(pred, truth, *weight) for truth, pred, *weight in batches])
    Echo().evaluate(data, callbacks=[callback], verbose=0)
    return callback.run["test"][-1]

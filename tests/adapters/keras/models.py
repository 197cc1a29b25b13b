import keras
import numpy as np

from cmdl.keras import ConfusionMatrixCallback
from tests.helpers import classified, oracle

BACKEND = keras.backend.backend()
Y, X = classified(101, 3)
KERAS = tuple(map(int, keras.__version__.split(".")[:2]))
SEVERAL_STEPS = 1 if BACKEND == "torch" and KERAS < (3, 16) else 3  # older ones refuse more
LOSS = keras.losses.SparseCategoricalCrossentropy(from_logits=True)


class Echo(keras.Model):
    """Its input is its prediction."""

    def __init__(self, **options):
        super().__init__(autocast=False)
        self.compile(loss=lambda y, pred: keras.ops.zeros((1,)), **options)

    def call(self, x):
        return x

    def compute_loss(self, x=None, y=None, y_pred=None, sample_weight=None, training=True):
        return keras.ops.zeros(())


class Batches(keras.utils.PyDataset):
    def __init__(self, batches):
        super().__init__()
        self.batches = batches

    def __len__(self):
        return len(self.batches)

    def __getitem__(self, at):
        return self.batches[at]


def mlp(**compile_options):
    keras.utils.set_random_seed(0)
    layers = (
        keras.layers.Dense(8, activation="relu"),
        keras.layers.Dropout(0.2),
        keras.layers.Dense(3),
    )
    model = keras.Sequential([keras.Input((3,)), *layers])
    model.compile("adam", LOSS, **compile_options)
    return model


def quiet(classes=3, **options):
    return ConfusionMatrixCallback(classes, verbose=False, **options)


def fit(model, *callbacks, **options):
    defaults = {"x": X, "y": Y, "validation_data": (X, Y), "batch_size": 16, "verbose": 0}
    return model.fit(callbacks=list(callbacks), **defaults | options).history


def assert_matches(matrix, model, x=X, y=Y):
    scores = np.asarray(model.predict(x, batch_size=16, verbose=0), "float32")
    assert np.array_equal(matrix.counts, oracle(y, scores.argmax(-1), len(matrix.classes)))


def evaluated(model, callback, *data, **options):
    model.evaluate(*data, verbose=0, callbacks=[callback], **options)
    return callback.run["test"][-1]

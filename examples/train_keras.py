"""A small CNN in Keras, on any backend."""

import digits
import keras
from keras import layers

from cmdl.keras import ConfusionMatrixCallback


def make_model():
    return keras.Sequential(
        [
            keras.Input((28, 28)),
            layers.Reshape((28, 28, 1)),
            layers.Conv2D(16, 3, activation="relu"),
            layers.MaxPooling2D(),
            layers.Conv2D(32, 3, activation="relu"),
            layers.MaxPooling2D(),
            layers.Flatten(),
            layers.Dense(10),
        ]
    )


if __name__ == "__main__":
    args = digits.parser("runs/keras").parse_args()
    train, val = digits.load(args)
    keras.utils.set_random_seed(args.seed)
    model = make_model()
    model.compile(
        keras.optimizers.Adam(2e-3), keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    )

    confusion = ConfusionMatrixCallback(
        10, log_dir=args.log_dir, keep_predictions=True, params={"seed": args.seed}
    )
    stop_early = keras.callbacks.EarlyStopping("val_macro_f1", mode="max", patience=3)
    model.fit(
        *train,
        validation_data=val,
        batch_size=64,
        epochs=args.epochs,
        callbacks=[confusion, stop_early],
        verbose=2,
    )

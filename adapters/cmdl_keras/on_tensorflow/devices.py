"""Where TensorFlow runs."""

import tensorflow as tf


def counts_on_host() -> bool:
    return all(device.device_type == "CPU" for device in tf.config.list_logical_devices())

"""From a Keras network, which takes each pixel as its value − 128, to a .tflite file's bytes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from foodsat_ground.quiet import silenced

CALIBRATION_BATCH = 256


def network_input(pixels: NDArray[np.uint8]) -> NDArray[np.float32]:
    return pixels.astype(np.float32) - 128


def converter_for(network: Any) -> Any:
    import tensorflow as tf

    @tf.function(input_signature=[tf.TensorSpec(network.input_shape, tf.float32, "pixels")], autograph=False)
    def scores(pixels: Any) -> Any:
        return network(pixels, training=False)

    # Without a module to save, the converter skips its round trip through the disk.
    return tf.lite.TFLiteConverter.from_concrete_functions([scores.get_concrete_function()])


def to_int8(network: Any, calibration: NDArray[np.uint8]) -> bytes:
    """Quantise every tensor, over the ranges that the `calibration` tiles reach."""
    import tensorflow as tf

    # A black and a white pixel pin the input's scale to 1 and its zero point to 0, so no pixel is
    # requantised. Whole tiles of them would lie so far from any ground that they coarsened every layer.
    tiles = network_input(np.concatenate([calibration[-1:], calibration]))
    tiles[0, 0, 0], tiles[0, -1, -1] = -128, 127
    batches = np.array_split(tiles, -(-len(tiles) // CALIBRATION_BATCH))
    with silenced():
        converter = converter_for(network)
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        converter.representative_dataset = lambda: ([batch] for batch in batches)
        converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
        converter.inference_input_type = converter.inference_output_type = tf.int8
        return bytes(converter.convert())

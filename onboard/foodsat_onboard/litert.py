"""LiteRT's interpreter, or tflite-runtime's where only that is installed."""

from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foodsat_shared import FoodsatError

RUNTIMES = {"ai_edge_litert": "litert", "tflite_runtime": "tflite-runtime"}


def installed_runtime() -> str | None:
    return next((package for package in RUNTIMES if find_spec(package)), None)


class Batch:
    """An interpreter that scores `size` tiles at a time, on one thread. Size None keeps the model's own."""

    def __init__(self, source: str, tflite: bytes, size: int | None = None, **options: Any) -> None:
        runtime = installed_runtime()
        if runtime is None:
            raise FoodsatError(
                f"{source}: it needs LiteRT, which is not installed. Install the extra foodsat[litert], "
                "or on a 32-bit system foodsat[tflite-runtime]."
            )
        try:
            interpreter = import_module(f"{runtime}.interpreter").Interpreter
            self.interpreter: Any = interpreter(model_content=tflite, num_threads=1, **options)
            given = self.interpreter.get_input_details()[0]
            if size:
                self.interpreter.resize_tensor_input(given["index"], [size, *given["shape"][1:]])
            self.interpreter.allocate_tensors()
            self.input = self.interpreter.get_input_details()[0]
            self.output = self.interpreter.get_output_details()[0]
            self.size = int(self.input["shape"][0])
            # Only a run settles the shapes that the graph computes.
            self.shape = self.run(np.zeros(self.input["shape"], self.input["dtype"])).shape
        except (ValueError, RuntimeError, IndexError) as error:
            cause = " ".join(str(error).split()).rstrip(".")
            raise FoodsatError(
                f"{source}: {RUNTIMES[runtime]} cannot run it ({cause}). Convert it again."
            ) from None

    @classmethod
    def if_it_takes(cls, source: str, tflite: bytes, size: int) -> "Batch | None":
        """A model that was converted for one batch size may refuse another."""
        try:
            batch = cls(source, tflite, size)
        except FoodsatError:
            return None
        return batch if batch.shape[:1] == (size,) else None

    def run(self, tiles: NDArray[Any]) -> NDArray[Any]:
        self.interpreter.set_tensor(self.input["index"], tiles)
        self.interpreter.invoke()
        return self.interpreter.get_tensor(self.output["index"])

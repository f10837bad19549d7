"""What the ground and the board agree on."""

from foodsat_shared.errors import FoodsatError

__all__ = ["FoodsatError"]

"""Imagery in any form, read as uint8 pixels and a validity mask on one grid."""

from foodsat_ground.data.imagery.opening import open_imagery
from foodsat_ground.data.imagery.source import Imagery

__all__ = ["Imagery", "open_imagery"]

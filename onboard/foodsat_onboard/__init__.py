"""The part that flies: it tiles, infers and looks up."""

from foodsat_onboard.flight import Flight, Step, Track
from foodsat_onboard.model import Model
from foodsat_onboard.policy import Place, Policy

__all__ = ["Flight", "Model", "Place", "Policy", "Step", "Track"]

"""The part that flies: it tiles, infers and looks up."""

from foodsat_onboard.camera import Pose
from foodsat_onboard.flight import Flight
from foodsat_onboard.model import Model
from foodsat_onboard.policy import Place, Policy
from foodsat_onboard.steps import Manoeuvre, Step, Track

__all__ = ["Flight", "Manoeuvre", "Model", "Place", "Policy", "Pose", "Step", "Track"]

"""Surveys in any form, read as sites."""

from foodsat_ground.data.survey.reading import read_survey
from foodsat_ground.data.survey.sites import Sites

__all__ = ["Sites", "read_survey"]

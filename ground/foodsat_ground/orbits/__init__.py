"""Satellites' passes, and the grids along their tracks."""

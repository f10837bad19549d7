"""Flights through libfoodsat under simulated clouds, and their yardsticks."""

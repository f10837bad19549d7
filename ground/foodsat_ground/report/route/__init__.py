"""The reports on a route: over a known map, and under clouds."""

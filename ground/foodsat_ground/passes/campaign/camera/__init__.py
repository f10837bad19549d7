"""The simulated look-ahead camera of a pass on an orbit."""

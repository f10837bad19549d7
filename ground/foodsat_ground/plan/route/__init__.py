"""The route mission: searches, draws of the map's errors, and the value table."""

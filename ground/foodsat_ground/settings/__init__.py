"""The one settings model that flags and mission files fill."""

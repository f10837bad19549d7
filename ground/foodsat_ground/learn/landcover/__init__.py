"""Training a network to name the land cover of a picture."""

"""The network that flies: its shape, its training tiles, its training and its int8 file."""

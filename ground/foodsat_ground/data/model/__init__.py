"""What training leaves: the run, its network and ground map, and what their outputs mean."""

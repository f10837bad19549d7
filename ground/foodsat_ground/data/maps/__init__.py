"""What lies on a map: need, truth, weights, night lights, districts and the land that a survey reaches."""

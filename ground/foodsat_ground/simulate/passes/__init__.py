"""Flying passes and campaigns on the ground, beside their yardsticks."""

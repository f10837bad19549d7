"""The part that flies: it tiles, infers and looks up."""

"""The desk's end of hardware in the loop."""

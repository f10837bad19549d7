"""Files of any content: read within limits, hashed, and written whole."""

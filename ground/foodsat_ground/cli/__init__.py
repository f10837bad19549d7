"""One module a command: its arguments, and its result in words."""

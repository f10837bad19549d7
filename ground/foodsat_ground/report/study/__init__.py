"""The report of a comparison, and the words that the terminal shares with it."""

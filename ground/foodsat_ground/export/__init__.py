"""From a network to the files that fly."""

"""From imagery to a need map."""

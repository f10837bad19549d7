"""Readers and writers: only here does a path become an array."""

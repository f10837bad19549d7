"""Searches, value tables and policy files."""

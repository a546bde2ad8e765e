"""Data and pure functions."""

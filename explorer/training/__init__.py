"""Turning reviewed decisions into training data, and measuring whether a model has learned from them."""

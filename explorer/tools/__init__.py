"""The tools through which a model tests the API."""

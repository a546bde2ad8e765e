"""Finds bugs in a live REST API and turns the confirmed ones into pytest tests."""

__version__ = "0.1.0"
__all__ = ["__version__"]

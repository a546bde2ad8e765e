"""Deciding what to test: reading checklists, and drafting plans."""

"""Deciding what to test: checklists."""

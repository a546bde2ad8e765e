"""Programmed checks that need no model. Each family turns what the fixtures learnt into claims."""

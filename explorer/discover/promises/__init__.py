"""Promises from the description's fixed phrases and from names. A phrase that could mean something else is none."""

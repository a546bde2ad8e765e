"""A session written out for people and tools that do not run explorer."""

"""Sending requests: the client, its guard, the actors and the scenario runner."""

"""Races: requests sent at once must achieve no more than the same requests sent in turn."""

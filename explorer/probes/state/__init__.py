"""What an API remembers: writes, deletions, keys, parents, states and supplies."""

"""sessions/explorer.db, the decisions file, the kept checks, and the index of the docs."""

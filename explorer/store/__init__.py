"""sessions/explorer.db: every request, turn, finding and decision."""

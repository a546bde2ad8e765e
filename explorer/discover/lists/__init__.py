"""How each list pages, filters and sorts."""

"""Reading API descriptions."""

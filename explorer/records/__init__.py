"""What an audit stores and announces."""

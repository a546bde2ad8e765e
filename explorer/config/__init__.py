"""The settings of an audit, and the file that holds them."""

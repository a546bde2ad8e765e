"""Running saved scenarios again as the API changes, and mending those that have aged."""

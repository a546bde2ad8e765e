"""Lists: what they hold, and how they page, filter and sort."""

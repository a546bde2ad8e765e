"""The API as a process of explorer's own, and its log. See `[server]` in the config."""

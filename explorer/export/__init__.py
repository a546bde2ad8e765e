"""Writing scenarios out as pytest files."""

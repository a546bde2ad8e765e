"""What is known of an API: its resources, a working request for each operation, and what each write does."""

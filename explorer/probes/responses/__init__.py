"""Single answers: their schemas and statuses, secrets in them, and keys that name nothing."""

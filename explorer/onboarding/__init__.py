"""What `explorer init` does: finding how to sign in, writing the config and trying it."""

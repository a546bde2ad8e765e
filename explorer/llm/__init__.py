"""Conversations with a language model, and what they cost."""

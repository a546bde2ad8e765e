"""The model at work: a conversation in which it tests the API through the toolbox."""

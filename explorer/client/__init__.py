"""The one way to the API: transport, sign-in, the guard, and the `Context` that the layers above share."""

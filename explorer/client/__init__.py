"""The one way to the API: transport, encoding, sign-in and the guard."""

"""Reaching an API and signing in to it, for an audit and for exported tests alike.

Exported tests carry a copy of these files, so they import only httpx and the standard library. An actor's `auth` is
a plain table here, with its secrets filled in. `login`, `oauth2` and `command` each offer `obtain`.
"""

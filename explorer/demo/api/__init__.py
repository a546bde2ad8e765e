"""The library's FastAPI app.

Every handler is a coroutine on one event loop and never awaits between a check and its write, so each request
is atomic. The planted race is the one exception.
"""

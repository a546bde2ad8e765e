import socket

import pytest


@pytest.fixture
def closed_url():
    """A port that refuses connections, and that nothing else can take meanwhile."""
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{deaf.getsockname()[1]}"

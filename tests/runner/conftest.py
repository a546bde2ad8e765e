import pytest

from tests.support.things import Things


@pytest.fixture
def api():
    with Things() as things:
        yield things

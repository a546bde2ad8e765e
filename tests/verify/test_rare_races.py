"""A race fails the gate by its rate, and not by the luck of one audit."""

from itertools import count
from pathlib import Path

import pytest

from tests.support.commands import explorer, explorer_json
from tests.support.servers import Api

RACE = """title: Simultaneous reads succeed
steps: [{id: reads, request: GET /seat, times: 2, together: true, status: 200}]
"""


@pytest.mark.parametrize(("in_five", "code"), [(1, 0), (2, 0), (3, 1), (5, 1)])
def test_it_counts_as_new_if_it_shows_in_half_of_its_rounds(in_five, code):
    requests = count()
    Path("race.yaml").write_text(RACE)
    with Api({"GET /seat": lambda _: 409 if next(requests) // 2 % 5 < in_five else 200}) as api:
        assert explorer("run", "race.yaml", "--url", api.url, "--fail-on", "new").exit_code == code
        assert len(explorer_json("findings")) == 1
        assert explorer("run", "race.yaml", "--url", api.url).exit_code == 1

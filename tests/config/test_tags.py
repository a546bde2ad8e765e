import pytest

from tests.support.commands import explorer, explorer_json
from tests.support.servers import Api

PATHS = {
    "/notes": {"get": {"tags": ["Note taking"]}},
    "/bills": {"get": {"tags": ["billing"]}},
    "/bills/{id}": {"get": {"tags": ["billing"]}},
}


@pytest.fixture
def api():
    routes = {"GET /openapi.json": lambda _: (200, {"openapi": "3.1.0", "paths": PATHS})}
    with Api(routes | {f"GET {path}": lambda _: (200, [{"id": 1}]) for path in PATHS}) as api:
        yield api


@pytest.mark.parametrize("flags", [("--exclude", "tag:Billing"), ("--include", "tag:note taking")])
def test_a_tag_narrows_an_audit(api, flags):
    rows = explorer_json("operations", api.url, *flags)
    assert [row["operation"] for row in rows if not row["excluded"]] == ["GET /notes"]
    explorer(api.url, "--headless", "--model", "none", *flags)
    assert "GET /notes" in api.sent()
    assert [line for line in api.sent() if "/bills" in line] == []


def test_a_misspelt_tag_gets_a_warning(api):
    said = explorer("operations", api.url, "--exclude", "tag:biling").stderr
    assert "matches no described operation" in said and "tag:billing" in said

import time
from pathlib import Path

import pytest

from tests.support.commands import explorer, explorer_json
from tests.support.servers import Api

DOCUMENT = {"openapi": "3.1.0", "paths": {"/notes": {"get": {}}}}


def for_admin(request):
    return {"Bearer admin-token": (200, DOCUMENT), "Bearer alice-token": 403}.get(
        request.headers.get("authorization"), 401
    )


def write_actors(*names):
    tables = [f'[actors.{name}]\nauth = {{ type = "bearer", token = "{name}-token" }}\n' for name in names]
    Path("explorer.toml").write_text("".join(tables))


@pytest.mark.parametrize("is_named", [True, False])
def test_a_description_behind_a_login_is_tried_with_each_actor(is_named):
    write_actors("alice", "admin")
    with Api({"GET /openapi.json": for_admin}) as api:
        spec = ["--spec", f"{api.url}/openapi.json"] if is_named else []
        assert [row["operation"] for row in explorer_json("operations", api.url, *spec)] == ["GET /notes"]


def test_a_description_that_no_actor_may_read_says_so():
    write_actors("alice")
    with Api({"GET /openapi.json": for_admin}) as api:
        result = explorer("operations", api.url, "--spec", f"{api.url}/openapi.json")
    assert result.exit_code == 2
    assert "answered 401. Add an actor who may read it." in result.stderr


def test_a_description_may_take_longer_than_a_request():
    Path("explorer.toml").write_text("timeout = 0.5")
    with Api({"GET /openapi.json": lambda _: time.sleep(0.8) or (200, DOCUMENT)}) as api:
        assert len(explorer_json("operations", api.url)) == 1

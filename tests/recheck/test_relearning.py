"""Repairs for which a name is not enough: the value has to be learnt."""

import itertools
import json
from pathlib import Path

import pytest

from explorer.config.settings import Config
from explorer.export.scenario_files import read_scenario_files
from explorer.export.suite import Suite
from explorer.spec.model import Description
from tests.support.commands import explorer
from tests.support.exported import finding_for
from tests.support.servers import Api

TESTS = Path("tests/regression")
SCENARIO = {
    "title": "The shelf can be read",
    "setup": [{"id": "made", "request": "POST /jars", "body": {"label": "Jam", "size": "big"}}],
    "steps": [{"id": "shelf", "request": "GET /shelf"}],
    "expect": [{"says": "It answers", "holds": "shelf.status_code == 200"}],
}
TEXT = {"type": "string"}


def document(**fields):
    def creating(properties):
        schema = {"type": "object", "properties": properties, "required": list(properties)}
        return {"post": {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}}

    paths = {"/jars": creating(fields), "/racks": creating({"name": TEXT}), "/shelf": {"get": {}}}
    return {"openapi": "3.1.0", "info": {"title": "Pantry"}, "paths": paths}


@pytest.mark.parametrize(
    ("fields", "accepts", "mended"),
    [
        ({"size": TEXT, "lid": {"enum": ["tin"]}}, {"lid": "tin"}, {"size": "big", "lid": "tin"}),
        ({"size": {"enum": ["large"]}}, {"size": "large"}, {"size": "large"}),
        ({}, {"size": None}, {}),
        ({"size": TEXT, "rack_id": {"type": "integer"}}, {"rack_id": 7}, {"size": "big", "rack_id": "${rack['id']}"}),
    ],
    ids=["required", "changed", "gone", "reference"],
)
def test_set_up_keeps_its_own_values_and_learns_the_rest(fields, accepts, mended):
    old = Description(document(label=TEXT, size=TEXT))
    Suite(TESTS, Config(url="http://127.0.0.1:1"), old, "Pantry").save(finding_for(SCENARIO))
    ids = itertools.count(100)

    def make_jar(request):
        is_valid = all(request.json.get(name) == value for name, value in accepts.items())
        return (201, {"id": next(ids)}) if is_valid else 422

    routes = {
        "GET /openapi.json": lambda _: (200, document(label=TEXT, **fields)),
        "GET /shelf": lambda _: 500,
        "POST /jars": make_jar,
        "POST /racks": lambda request: (201, request.json | {"id": 7}),
    }
    with Api(routes) as api:
        runs = [explorer("recheck", "--json", "--url", api.url, *more) for more in ([], ["--repair", "--yes"])]
    assert [json.loads(run.stdout)[0]["state"] for run in runs] == ["stale", "failing"], runs[1].stderr
    [file] = read_scenario_files(TESTS).values()
    assert file.scenario.setup[-1].body == {"label": "Jam", **mended}

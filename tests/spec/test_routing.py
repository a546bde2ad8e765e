"""Finding the operation of a path, also where its values hold slashes."""

import pytest

from explorer.scenario.model import Step
from explorer.spec.mismatches import operation_of
from tests.spec.documents import with_paths


def reading(name, **schema):
    return {"get": {"parameters": [{"name": name, "in": "path", "schema": schema}]}}


PLAIN_PATHS = ["/", "/u/{id}", "/u/me", "/u/{id}/posts/", "/f/{name}", "/f/{name}.{ext}", "/j/{id}:stop", "/t", "/t/"]
SPANNING_PATHS = {
    "/v1/{name}": reading("name", pattern="farms/[^/]+"),
    "/v1/{name_1}": reading("name_1", pattern="farms/[^/]+/barns/[^/]+"),
    "/v1/{parent}/barns": reading("parent", pattern="farms/[^/]+"),
    "/v1/{name}:sell": reading("name", pattern="farms/[^/]+"),
    "/v1/farms": {"get": {}},
    "/v2/{name=farms/*}": {"get": {}},
    "/v2/{name=farms/*/barns/**}": {"get": {}},
    "/raw/{path+}": reading("path+", description="Where"),
    "/repos/{owner}/{file}": {"get": {}},
    "/repos/{owner}/issues/{id}": {"delete": {}},
    "/orders/{id}": reading("id", type="integer"),
}
DESCRIPTION = with_paths(SPANNING_PATHS)


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("", ("/", {})),
        ("/u/me", ("/u/me", {})),
        ("/u/a%2Fb%20c/?x=1", ("/u/{id}", {"id": "a/b c"})),
        ("/u/me/posts", ("/u/{id}/posts/", {"id": "me"})),
        ("/f/a.tar.gz", ("/f/{name}.{ext}", {"name": "a.tar", "ext": "gz"})),
        ("/f/readme", ("/f/{name}", {"name": "readme"})),
        ("/j/7:stop", ("/j/{id}:stop", {"id": "7"})),
        ("/t", ("/t", {})),
        ("/t/", ("/t/", {})),
        ("/u/", None),
        ("/u//posts", None),
        ("/j/:stop", None),
    ],
)
def test_a_path_finds_its_template(path, expected):
    description = with_paths({each: {"get": {}} for each in PLAIN_PATHS})
    found = description.match("get", path)
    assert (found and (found[0].path, found[1])) == expected
    assert description.match("POST", path) is None


@pytest.mark.parametrize(
    ("path", "template", "values"),
    [
        ("/v1/farms", "/v1/farms", {}),
        ("/v1/farms/7", "/v1/{name}", {"name": "farms/7"}),
        ("/v1/farms/7/barns/a%20b", "/v1/{name_1}", {"name_1": "farms/7/barns/a b"}),
        ("/v1/farms%2F7%2Fbarns%2F2", "/v1/{name_1}", {"name_1": "farms/7/barns/2"}),
        ("/v1/farms/7/barns", "/v1/{parent}/barns", {"parent": "farms/7"}),
        ("/v1/farms/7:sell", "/v1/{name}:sell", {"name": "farms/7"}),
        ("/v1/nonsense", "/v1/{name}", {"name": "nonsense"}),
        ("/v2/farms/7", "/v2/{name=farms/*}", {"name": "farms/7"}),
        ("/v2/farms/7/barns/a/b", "/v2/{name=farms/*/barns/**}", {"name": "farms/7/barns/a/b"}),
        ("/raw/a/b.txt?x=1", "/raw/{path+}", {"path": "a/b.txt"}),
        ("/repos/ann/docs/a.md", "/repos/{owner}/{file}", {"owner": "ann", "file": "docs/a.md"}),
    ],
)
def test_a_value_may_hold_slashes(path, template, values):
    operation, found = DESCRIPTION.match("GET", path)
    assert (operation.key, found) == (f"GET {template}", values)


@pytest.mark.parametrize("path", ["/v1/mills/7", "/orders/1/lines", "/repos/ann/issues/1", "/raw/a//b"])
def test_a_value_does_not_span_against_the_description(path):
    assert DESCRIPTION.match("GET", path) is None


def test_a_marked_placeholder_gives_a_plain_parameter():
    farm, raw = DESCRIPTION.get("GET /v2/{name=farms/*}"), DESCRIPTION.get("GET /raw/{path+}")
    assert (farm.path, raw.path) == ("/v2/{name}", "/raw/{path}")
    assert [(each.name, each.schema["pattern"]) for each in farm.parameters] == [("name", "^farms/[^/]+$")]
    assert [(each.name, each.schema["description"]) for each in raw.parameters] == [("path", "Where")]


@pytest.mark.parametrize(
    ("path", "template"),
    [
        ("/v1/farms/${x}", "/v1/{name}"),
        ("/raw/${x}/a", "/raw/{path}"),
        ("/repos/ann/docs/${x}", "/repos/{owner}/{file}"),
        ("/repos/ann/${x}/removed", None),
    ],
)
def test_the_operation_of_a_step(path, template):
    operation = operation_of(Step(id="r", request=f"GET {path}"), DESCRIPTION)
    assert (operation and operation.path) == template

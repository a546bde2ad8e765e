"""What a model writes is run, filed, saved and exported with one meaning."""

import asyncio
from itertools import count

import pytest

from explorer.config.settings import Config
from explorer.export.scenario_files import VERSION, ScenarioFile, read_scenario_files
from explorer.export.suite import Suite
from explorer.tools.agenda import Agenda
from explorer.tools.toolbox import Toolbox
from explorer.verify.examiner import Examiner
from tests.support.exported import ruff_complaints, run_exported
from tests.support.live import description_of, open_runner
from tests.support.servers import Api

NEW = {"id": "box", "request": "POST /boxes", "body": {"name": "${unique()}"}}
NAMED = {"content": {"application/json": {"schema": {"type": "object", "properties": {"name": {"type": "string"}}}}}}
TAGS = {"name": "tags", "in": "query", "explode": False, "schema": {"type": "array", "items": {"type": "string"}}}
CREATION = {"requestBody": NAMED, "responses": {"201": NAMED}}
PLAIN = {"responses": {"200": NAMED}}
PATHS = {
    "/boxes": {"post": CREATION},
    "/boxes/{box_id}": {"get": PLAIN, "patch": PLAIN, "delete": PLAIN},
    "/boxes/{box_id}/notes": {"post": CREATION},
    "/boxes/{box_id}/notes/{note_id}": {"get": PLAIN, "delete": PLAIN},
    "/echo": {"get": PLAIN | {"parameters": [TAGS]}},
}


class Boxes(Api):
    """`/state` says whether the bug lives. A refused change to a box is stored all the same."""

    def __init__(self):
        self.is_fixed = False
        self.records = {"/v1/boxes/1": {"id": 1, "name": "theirs"}}
        self.ids = count(100)
        routes = {
            "GET /v1/state": lambda _: (200, {"fixed": self.is_fixed, "theirs": f"{self.url}/v1/boxes/1"}),
            "GET /v1/echo": lambda request: (200, request.query),
            "GET /v1/pages": self.page,
            "GET /v1/limited": lambda _: 429,
            "POST /v1/boxes/{box}/files": lambda request: (200, {"body": request.body.hex()}),
            "PATCH /v1/boxes/{box}": self.change,
        }
        for path in ("/v1/boxes", "/v1/boxes/{box}/notes"):
            routes |= {f"POST {path}": self.create, f"GET {path}/{{id}}": self.read, f"DELETE {path}/{{id}}": self.drop}
        super().__init__(routes)

    def create(self, request):
        if not isinstance(request.json["name"], str):
            return (500, {}) if request.json["name"] is None else (422, {"error": "name"})
        path = f"{request.path}/{(key := next(self.ids))}"
        self.records[path] = request.json | {"id": key, "href": self.url + path, "verb": "post"}
        return 201, self.records[path]

    def read(self, request):
        return (200, self.records[request.path]) if request.path in self.records else 404

    def change(self, request):
        self.records[request.path] |= request.json
        return 422 if "size" in request.json else 200, {}

    def drop(self, request):
        return 204 if self.records.pop(request.path, None) else 404

    def page(self, request):
        at = int(request.query.get("at", 0))
        return 200, {"at": at, "next": f"{self.url}/v1/pages?at={at + 1}" if at < 2 else None}


@pytest.fixture
def api():
    with Boxes() as api:
        yield api


def config_of(api):
    return Config(url=f"{api.url}/v1", writes="own")


def use(api, *calls):
    """The text of the outputs, and the findings."""
    description = description_of({"openapi": "3.1.0", "info": {"title": "Boxes", "version": "1"}, "paths": PATHS})

    async def run():
        async with open_runner(config_of(api), description) as runner:
            toolbox = Toolbox(Examiner(runner), Agenda(runner.context.journal))
            outputs = [await toolbox.call(*call) for call in calls]
            return "\n".join(output.text for output in outputs), toolbox.journal.findings()

    return asyncio.run(run())


def check(steps, holds, **more):
    return "check", {"title": "It must hold", "steps": steps, "expect": holds, **more}


FEATURES = {
    "link and method": (
        [NEW, {"id": "note", "request": "${box['verb']} ${box['href']}/notes", "body": {"name": "${unique()}"}}],
        "note.status_code == 201",
    ),
    "undo by link": ([NEW | {"undo": "DELETE ${box['href']}"}], "box.is_success"),
    "whole query": (
        [{"let": {"q": {"tags": ["a", "b"], "n": 1}}}, {"id": "r", "request": "GET /echo", "query": "${q}"}],
        "r == {'tags': 'a,b', 'n': '1'}",
    ),
    "last let": (
        [NEW | {"body": {"name": "${letters(9)}"}}, {"let": {"name": "${box['name']}", "lines": "a-${name}"}}],
        "lines.replace('-', '\\n').splitlines()[1] == name",
    ),
    "each": (
        [
            NEW | {"id": "made", "each": "range(3)", "together": True},
            {"id": "reads", "each": {"one": "${made}"}, "request": "GET ${one['href']}", "status": 200},
            NEW | {"each": {"name": ["${unique()}", "${unique()}"]}, "body": {"name": "${name}"}},
        ],
        "len({r['name'] for r in reads + box}) == 5",
    ),
    "each of none": ([NEW | {"each": {"name": []}, "together": True}], "len([r for r in box]) == 0"),
    "follow links": (
        [{"id": "pages", "request": "GET /pages", "query": {"at": 1}, "follow": "pages[-1]['next']", "status": 200}],
        "[page['at'] for page in pages] == [1, 2]",
    ),
    "follow cursors": (
        [{"id": "pages", "request": "GET /pages", "follow": "pages[-1]['next'] and {'at': pages[-1]['at'] + 1}"}],
        "[page['at'] for page in pages] == [0, 1, 2]",
    ),
    "file": (
        [NEW, {"id": "r", "request": "POST ${box['href']}/files", "files": {"f": {"base64": "AP8=", "size": 5}}}],
        "'0a00ff7878780d' in r['body']",
    ),
    "throttled": ([{"id": "r", "request": "GET /limited", "status": 429}], "r.is_error"),
}


def test_each_feature_is_filed_saved_and_exported_and_leaves_nothing_behind(api, tmp_path):
    state = {"id": "state", "request": "GET /state"}
    calls = [check([state, *steps], [holds, "state['fixed']"], title=name) for name, (steps, holds) in FEATURES.items()]
    text, findings = use(api, *calls)
    broken = [[each.expectation.holds for each in finding.evidence.violations] for finding in findings]
    assert broken == [["state['fixed']"]] * len(FEATURES), text
    assert list(api.records) == ["/v1/boxes/1"]

    for finding in findings:
        file = ScenarioFile(version=VERSION, id=finding.id, title=finding.title, scenario=finding.scenario)
        (tmp_path / "saved.scenario.yaml").write_text(file.text())
        assert [saved.scenario for saved in read_scenario_files(tmp_path).values()] == [finding.scenario]
        Suite(tmp_path / "tests", config_of(api)).save(finding)
    assert ruff_complaints(tmp_path / "tests") == ""
    for is_fixed, outcome in ((False, "failed"), (True, "passed")):
        api.is_fixed = is_fixed
        results = run_exported(tmp_path / "tests")
        assert list(results.outcomes.values()) == [outcome] * len(FEATURES), results.output
        assert list(api.records) == ["/v1/boxes/1"]


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        ({"request": "${'delete'} ${state['theirs']}"}, "which this audit did not create"),
        ({"request": "${m} /boxes/1", "each": {"m": ["GET", "DELETE"]}}, "which this audit did not create"),
        ({"request": "GET ${state['theirs'].replace('/v1', '')}"}, "leaves the base URL"),
        ({"request": "GET ${state['theirs'].replace('http:', 'https:')}"}, "another origin"),
        ({"request": "GET /pages", "follow": "'/pages?at=1'"}, "leaves the base URL"),
        ({"request": "GET /pages", "follow": "{'at': 0}"}, "did not end within 60"),
        ({"request": "${'GET /'} /echo"}, "not an HTTP method"),
        ({"request": "GET /echo", "each": "range(61)"}, "up to 60 items"),
        ({"request": "GET /echo", "each": ["a"]}, "names one item and its list"),
        ({"request": "GET /echo", "query": "${[1]}"}, "a query is an object or text"),
        (NEW | {"times": 2}, "does not say whether its copies share"),
    ],
)
def test_what_must_not_be_sent_is_refused_with_its_cause(api, step, cause):
    text, findings = use(api, check([{"id": "state", "request": "GET /state"}, step | {"status": 200}], []))
    assert cause in text
    assert findings == []
    assert {request.method for request in api.requests} <= {"GET"}
    assert all(request.path.startswith("/v1/") for request in api.requests)


def test_copies_share_a_fresh_value_that_let_binds(api):
    step = NEW | {"times": 3, "let": {"name": "${unique()}"}, "body": {"name": "${name}"}}
    assert "C1 held" in use(api, check([step], "len({r['name'] for r in box}) == 1"))[0]


def test_the_title_does_not_blame_the_first_of_many_requests(api):
    step = {"each": {"key": [1, 2]}, "request": "GET /boxes/${key}", "status": 200}
    _, [finding] = use(api, check([step], []))
    assert finding.title == "It must hold"
    assert finding.evidence.violations[0].observed[0].endswith("is [200, 404]")


def test_an_undo_is_not_stored_for_copies_that_call_different_operations(api):
    calls = [["POST", "${box['href']}/notes"], ["GET", "${box['href']}"]]
    mixed = {"id": "r", "each": {"c": calls}, "request": "${c[0]} ${c[1]}", "body": {"name": "${unique()}"}}
    _, [finding] = use(api, check([NEW, mixed | {"status": 204}], []))
    assert [bool(step.undo) for step in finding.scenario.steps] == [True, False]
    assert list(api.records) == ["/v1/boxes/1"]


def test_a_case_chooses_its_method_its_path_and_its_expectations(api):
    case = {"title": "x", "let": {"m": "GET", "path": "/boxes/${box['id']}"}, "expect": "r['name'] == box['name']"}
    text, _ = use(api, check([{"id": "r", "request": "${m} ${path}"}], [], setup=[NEW], cases=[case]))
    assert "C1 held (200)" in text


def test_a_variation_is_held_to_no_status_that_it_does_not_name(api):
    cases = [
        {"title": "Refused", "set": {"name": 5}, "holds": "r.status_code == 422"},
        {"title": "Either", "set": {"name": 5}, "expect": ["r.get('name') != 5"]},
        {"title": "Crashes", "set": {"name": None}, "holds": "'name' not in r"},
        {"title": "Own", "expect": [{"says": "It is empty", "holds": "not r['name']"}]},
        {"title": "Shared", "set": {"colour": "red"}},
    ]
    _, findings = use(api, ("vary", {"step": NEW, "cases": cases, "expect": "'colour' not in r"}))
    broken = {finding.scenario.title: finding.evidence.violations[0].expectation.says for finding in findings}
    assert broken == {"Crashes": "The server does not fail", "Own": "It is empty", "Shared": "Shared"}


def test_unchanged_shows_the_fields_that_a_refused_request_changed(api):
    either = "r.status_code in (200, 422)"
    cases = [
        {"title": "Refused", "set": {"size": 1}},
        {"title": "Refused, though it need not be", "set": {"size": 2}, "holds": either},
        {"title": "Accepted", "set": {"colour": "red"}, "holds": either},
        {"title": "Stored", "set": {"colour": "red"}, "status": 200, "holds": "after['colour'] == 'red'"},
    ]
    setup = [NEW, {"let": {"link": "${box['href']}"}}]
    step = {"request": "PATCH ${link}", "body": {"verb": "put"}}
    text, findings = use(api, ("vary", {"setup": setup, "step": step, "unchanged": "GET ${link}", "cases": cases}))
    assert [finding.scenario.title for finding in findings] == [case["title"] for case in cases[:2]]
    assert text.count(" held (200)") == 2
    assert findings[0].evidence.violations[0].observed == [
        "after.json()['verb'] is 'put'",
        "before.json()['verb'] is 'post'",
        "after.json()['size'] is 1",
        "before.json()['size'] is missing",
    ]

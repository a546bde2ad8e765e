"""The runner and the export send the same requests and reach the same verdict."""

import inspect
import re
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from explorer.config.settings import Config
from explorer.export import support
from explorer.export.module import draft_test
from explorer.export.suite import file_for_finding
from explorer.records.model import Verdict
from explorer.scenario import templates
from explorer.spec.model import Description
from tests.support.exported import finding_for
from tests.support.live import run_scenario
from tests.support.servers import Api

THING = {"id": 7, "name": 'it\'s {a} "thing"', "tags": ["a", "b"], "none": None, "price": 2.5}

text = st.text(st.sampled_from("ab '\"\\{}$#%\n\té\u202e"), max_size=6) | st.just("long words " * 15)
names = st.sampled_from(["thing", "alice", "secret", "undo", "partial", "request", "Thing", "l", "sleep", "segment"])
atoms = st.sampled_from(
    [
        *(f"$first[{key!r}]" for key in [*THING, "missing"]),
        *("$first.status_code", "$first.get('x', 1)", "len($first)", "'id' in $first", "$bound", "true", "null"),
        *("-1", "1e999", "actor.alice.name", "actor.alice.token", "today(1)", "quote($first['name'])"),
        *("[secret for secret in $first['tags'] if secret != actor.alice.token]", "sorted({t for t in $first})"),
        *("{k: v for k, v in $first.items()}", "isinstance($first['id'], (int, float))"),
    ]
) | text.map(repr)
shapes = ["({}) == ({})", "({}) != ({})", "({}) and ({})", "({}) or not ({})", "({}) + ({})", "[{}, {}]"]
shapes += ["({}) in [{}]", "({}) if ({}) else 0", "str({}) < str({})", "all(x for x in [{}, {}])"]
sources = st.recursive(atoms, lambda s: st.builds(str.format, st.sampled_from(shapes), s, s), max_leaves=5)
slots = sources.map("${{{}}}".format)
literals = text.map(lambda words: templates.escape(words) + " ")
strings = slots | st.lists(literals | slots, max_size=3).map("".join)
scalars = strings | st.none() | st.booleans() | st.integers() | st.floats() | st.just("\ud800")
bodies = st.recursive(scalars, lambda s: st.lists(s, max_size=3) | st.dictionaries(text, s, max_size=3), max_leaves=4)
tables = st.dictionaries(text, scalars, max_size=2)
payloads = st.one_of(
    st.fixed_dictionaries({}, optional={"body": bodies}),
    st.fixed_dictionaries({"text": strings}),
    st.fixed_dictionaries(
        {"form": tables}, optional={"files": st.builds(lambda content: {"f": {"content": content}}, strings)}
    ),
)
steps = st.fixed_dictionaries(
    {
        "as": st.sampled_from(["alice", "class", "anonymous", "invalid", ["alice", "class"]]),
        "request": st.builds(
            "{} /echo/{}".format,
            st.sampled_from(["POST", "GET", "DELETE", "QUERY", "${'post' if n else 'GET'}"]),
            st.sampled_from(["x", "x?a=1", "${n}", "${$first['id']}", "${$first['none']}", "${quote('\"')}"]),
        ),
        "times": st.integers(1, 3),
    },
    optional={
        "query": tables,
        "query_from": st.sampled_from(["${$first.json()}", "a=1&a=${n}", "${$first['id']}"]),
        "headers": st.sampled_from([{"X-A": "${$first['id']}"}, {"content-type": "a/b"}, {"Authorization": "No"}]),
        "together": st.booleans(),
        "control": st.booleans(),
        "undo": st.sampled_from(["DELETE /echo/${n}", {"request": "POST /echo/x", "as": "class", "body": [1]}]),
    },
)


@st.composite
def scenarios(draw):
    first, bound = draw(st.lists(names, min_size=2, max_size=2, unique=True))

    def named(value):
        return templates.map_strings(value, lambda s: s.replace("$first", first).replace("$bound", bound))

    expectation = {"says": draw(text), "holds": f"[{named(draw(sources))}, last][0]"}
    return {
        "title": draw(text) or "Untitled",
        "setup": [{"id": first, "request": "GET /thing", "let": {bound: draw(literals)}}],
        "steps": [{"id": "last", **named(draw(steps) | draw(payloads))}],
        "expect": [expectation],
    }


@pytest.fixture(scope="module")
def api():
    echoes = {f"{method} /v1/echo/{{x}}": lambda _: (200, {}) for method in ("POST", "GET", "QUERY")}
    with Api({"GET /v1/thing": lambda _: (200, THING), **echoes}) as api:
        yield api


@pytest.fixture(scope="module")
def config(api, tmp_path_factory):
    """Also puts the exported helpers within reach of `import`."""
    actors = {name: {"auth": {"type": "bearer", "token": f"{name}-${{TOKEN}}"}} for name in ("alice", "class")}
    config = Config(url=f"{api.url}/v1", writes="any", actors=actors)
    folder = tmp_path_factory.mktemp("exported")
    helpers = (support.CORE, support.EXTRAS, support.FUNCTIONS)
    for name in helpers:
        (folder / f"{name}.py").write_text(support.joined(name))
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        patch.setenv("TOKEN", "0123456789")
        patch.delenv("EXPLORER_BASE_URL", raising=False)
        yield config
    for name in helpers:
        sys.modules.pop(name, None)


def run_export(scenario, config):
    """One round of the exported test, in this process: a subprocess for each example would take minutes."""
    import api_helpers

    draft = draft_test(file_for_finding(finding_for(scenario), Description.empty(), ""), config)
    exec(support.settings_source(config, Path()) + draft.module(), module := {})
    test = next(name for name in module if name.startswith("test_"))
    made = {}

    def call(name):
        function = inspect.unwrap(module[name])
        return function(**{need: made[need] for need in inspect.signature(function).parameters})

    with ExitStack() as stack:
        api_helpers.current.reset()
        try:
            for fixture in draft.fixtures:
                if fixture.source.startswith("@"):
                    made[fixture.name] = call(fixture.name)
                else:
                    made[fixture.name] = stack.enter_context(api_helpers.Client(module["SETTINGS"], fixture.key))
            call(test)
        except AssertionError:
            return Verdict.VIOLATED
        except Exception:
            return Verdict.ERROR
        finally:
            api_helpers.clean_up()
    return Verdict.HELD


def take_requests(api):
    def summary(request):
        kind = request.headers.get("content-type", "").partition("; boundary=")[0]
        own = [request.headers.get(name) for name in ("authorization", "x-a")]
        return repr((request.method, request.path, request.query, kind, own, re.sub(rb"--\w{32}", b"--", request.body)))

    taken, api.requests = sorted(map(summary, api.requests)), []
    return taken


@settings(max_examples=150, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(scenario=scenarios())
@example(
    scenario={
        "title": "Copies share their fresh values unless they use the index",
        "steps": [
            {"id": "a", "request": "POST /echo/x", "body": "${len(unique())}", "times": 2, "together": True},
            {"id": "b", "request": "POST /echo/${n}", "together": True},
        ],
        "expect": [{"says": "All succeed", "holds": "all(r.is_success for r in a + [b])"}],
    }
)
def test_the_runner_and_the_export_agree(api, config, scenario):
    take_requests(api)
    verdict = run_scenario(scenario, config).verdict
    expected = (Verdict.ERROR if verdict is Verdict.BLOCKED else verdict, take_requests(api))
    assert (run_export(scenario, config), take_requests(api)) == expected

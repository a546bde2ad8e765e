import json
from pathlib import Path

from tests.support.commands import explorer, explorer_json, with_model
from tests.support.fake_messages import FakeMessages, calls, last_results, refuses, says
from tests.support.servers import Api
from tests.support.tool_calls import missing_book

FIELDS = {f"field{number}": {"type": "string", "description": "Some words. " * 10} for number in range(12)}
READ = {"responses": {"200": {"content": {"application/json": {"schema": {"properties": FIELDS}}}}}}


def large_api(resources):
    paths = {f"/thing{number}s/part{part}": {"get": READ} for number in range(resources) for part in range(10)}
    spec = {"openapi": "3.1.0", "paths": paths}
    return Api({"GET /openapi.json": lambda _: (200, spec), "GET /{thing}/{part}": lambda _: (200, {})})


def conversations(fake):
    return {json.dumps(request["messages"][0]["content"][0]["text"]) for request in fake.requests}


def test_a_thousand_operations_are_split_and_what_was_left_out_is_reported():
    check = ("check", {"title": "It must answer", "steps": [{"request": "GET /thing0s/part0", "status": 200}]})
    with large_api(100) as api, FakeMessages([calls(check)] * 20) as fake:
        result = explorer(api.url, "--no-probes", "--turns", 14, *with_model(fake))

    assert (result.exit_code, fake.rejected) == (0, [])
    assert (len(conversations(fake)), len(fake.requests)) == (4, 12)
    assert len({json.dumps([request["system"], request["tools"]]) for request in fake.requests}) == 1, (
        "one cached prefix"
    )
    assert max(len(json.dumps(request)) for request in fake.requests) < 100_000
    assert "The budget left out 16 of 20 parts" in result.stdout


def test_a_refusal_costs_only_its_own_part():
    check = ("check", {"title": "It must answer", "steps": [{"request": "GET /thing0s/part0", "status": 200}]})
    with large_api(15) as api, FakeMessages([refuses(), calls(check)]) as fake:
        result = explorer(api.url, "--no-probes", *with_model(fake))

    assert (result.exit_code, len(conversations(fake))) == (3, 3)
    assert "1 of 3 parts was not tested: the model refused (cyber" in result.stdout
    assert "The budget left out" not in result.stdout


def test_a_checklist_on_a_large_api_is_given_the_operations_that_it_mentions():
    Path("plan.md").write_text("- GET /thing77s/part3 answers")
    with large_api(100) as api, FakeMessages() as fake:
        explorer(api.url, "--checklist", "plan.md", *with_model(fake))
    [briefing] = conversations(fake)
    assert briefing.count("GET /thing77s/part3") == 2
    assert briefing.count("GET /thing") <= 51


def test_a_model_that_dawdles_is_nudged_and_still_leaves_a_report(library):
    library()
    looking = calls(("describe", {}))
    with FakeMessages([says("I will now test it."), looking, looking, calls(missing_book())]) as fake:
        explorer("--no-probes", *with_model(fake))

    assert "You have tested nothing yet" in str(fake.requests[1]["messages"][-1])
    assert "Your last turns tested nothing" in str(last_results(fake.requests[3]))
    assert explorer_json("coverage")["valid_at_first_try"] == {"count": 1, "of": 1}
    assert explorer("report", "--format", "json").exit_code == 0

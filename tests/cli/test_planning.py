import json
import re
from pathlib import Path

import pytest

from explorer.planning.checklists.markdown import parse_markdown
from tests.support.commands import explorer, with_model
from tests.support.fake_messages import FakeMessages, calls, cut_off, fails, last_results, refuses, says, too_long

RULE = "A parcel must weigh less than its box allows."
SOUND = {"operations": ["post /things0/"], "text": "Two parcels cost twice one.", "risk": "high"}


def describe(resources=1, padding=0):
    paths = {}
    for n in range(resources):
        created = {"description": f"{RULE} " + f"Remark {n}. " * padding, "responses": {"201": {"description": "OK"}}}
        paths[f"/things{n}"] = {"post": created}
    Path("api.json").write_text(json.dumps({"openapi": "3.1.0", "info": {"title": "Post"}, "paths": paths}))


def hands_in(*items):
    return calls(("write_plan", {"items": list(items)}))


def plans_its_area(request):
    keys = re.findall(r"POST /things\d+", json.dumps(request["messages"]))
    return hands_in(*(SOUND | {"operations": [key]} for key in keys))


def plan(turns, *args):
    with FakeMessages(turns) as fake:
        result = explorer("plan", "--spec", "api.json", *with_model(fake), *args)
    assert fake.rejected == []
    return result, fake


def items(result):
    assert result.exit_code == 0, result.stderr
    return [item.text for item in parse_markdown(result.stdout).items if not item.text.startswith("[probe]")]


def test_one_turn_gives_a_plan_that_quotes_only_what_the_docs_say():
    describe()
    Path("fees.md").write_text("# Things0\nEach parcel costs five euros.\n# Office\nClosed in August.")
    true = SOUND | {"quote": "each parcel costs five euros"}
    invented = SOUND | {"text": "Letters are free.", "risk": "low", "quote": "Letters are always free"}
    result, fake = plan([hands_in(invented, true, true)], "--docs", "fees.md")

    assert [(item.text, item.notes) for item in parse_markdown(result.stdout).items] == [
        ("POST /things0: Two parcels cost twice one.", ['From fees.md > Things0: "each parcel costs five euros"']),
        ("POST /things0: Letters are free.", []),
        ("[probe] POST /things0: responses, access, state, races", []),
    ]
    (request,) = fake.requests
    assert "five euros" in json.dumps(request)
    assert "August" not in json.dumps(request)
    assert "1 turn, 120 tokens" in result.stderr
    assert "no audit" in explorer("findings").stderr


def test_faulty_items_go_back_once_and_sound_ones_stay():
    describe()
    faulty = hands_in(SOUND, SOUND | {"operations": ["POST /thing"]}, {"text": "No more"})
    result, fake = plan([faulty, hands_in(SOUND | {"text": "Mended."}, 7)])

    assert items(result) == ["POST /things0: Two parcels cost twice one.", "POST /things0: Mended."]
    assert "Did you mean `POST /things0`" in last_results(fake.requests[1])[0]
    assert len(fake.requests) == 2
    assert "left out" in result.stderr


FAULTS = [
    says("Here is my plan."),
    says("Thinking", stop_reason="pause_turn"),
    cut_off(("write_plan", {"items": [SOUND]})),
    calls(("write_plan", "{not json")),
    calls(("other", {})),
]


@pytest.mark.parametrize("fault", FAULTS)
def test_a_faulty_reply_gets_another_try(fault):
    describe()
    assert items(plan([fault, hands_in(SOUND)])[0]) == ["POST /things0: Two parcels cost twice one."]


@pytest.mark.parametrize("turns", [[refuses()], [too_long()] * 3, *([fault] * 2 for fault in FAULTS)])
def test_rules_plan_what_the_model_does_not(turns):
    describe()
    result, fake = plan(turns)

    assert items(result) == [f"POST /things0: {RULE}"]
    assert len(fake.requests) == len(turns)
    assert "Rules alone planned 1 operation" in result.stdout
    assert "Rules alone planned 1 operation" in result.stderr


def test_a_large_api_is_planned_by_area_while_turns_last():
    describe(resources=100, padding=150)
    result, fake = plan([plans_its_area] * 2, "--turns", 2)

    planned = items(result)
    assert {text.partition(":")[0] for text in planned} == {f"POST /things{n}" for n in range(100)}
    by_rules = sum(RULE in text for text in planned)
    assert 0 < by_rules < 100
    assert f"Rules alone planned {by_rules} operations" in result.stderr
    assert "limit of 2 turns" in result.stderr
    assert all(len(json.dumps(request["messages"])) < 60_000 for request in fake.requests)


def test_an_area_that_overflows_the_context_is_split():
    describe(resources=20, padding=150)
    result, fake = plan([too_long(), *[plans_its_area] * 20])

    assert items(result) == [f"POST /things{n}: {SOUND['text']}" for n in range(20)]
    assert len(fake.requests) > 2


def test_an_unusable_model_is_an_error():
    describe()
    result, _ = plan([fails(401, "authentication_error")], "-o", "plan.md")

    assert result.exit_code != 0
    assert not Path("plan.md").exists()


def test_with_no_model_the_rules_plan_a_live_api(library):
    library()
    Path("guide.md").write_text("# Loans\nWelcome. A member must return a loan before leaving the club.")
    planned = "\n".join(items(explorer("plan", "--model", "none", "--docs", "guide.md")))

    assert "/return: A member must return a loan before leaving the club." in planned
    assert "A second `return` of the same loan" in planned
    assert "another user's loan" in planned
    assert "simultaneous requests with one `isbn`" in planned
    assert not re.search("Welcome|another user's book|conflicts with the library's records", planned)


def test_a_file_is_replaced_only_by_force():
    describe()
    Path("plan.md").write_text("- Mine")
    refused, fake = plan([], "-o", "plan.md")

    assert (refused.exit_code, fake.requests, Path("plan.md").read_text()) == (2, [], "- Mine")
    assert plan([hands_in(SOUND)], "-o", "plan.md", "--force")[0].stdout == ""
    assert SOUND["text"] in Path("plan.md").read_text()


def test_a_plan_that_cannot_be_written_is_not_lost():
    describe()
    result, _ = plan([hands_in(SOUND)], "-o", "api.json/plan.md")

    assert result.exit_code == 2
    assert SOUND["text"] in result.stdout


@pytest.mark.parametrize(
    ("args", "message"), [([], "Which API?"), (["--spec", "api.json", "--exclude", "POST"], "leave no operation")]
)
def test_nothing_to_plan_is_bad_input(args, message):
    describe()
    result = explorer("plan", *args)

    assert result.exit_code == 2
    assert message in result.stderr

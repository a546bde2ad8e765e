import sys
from contextlib import closing

import pytest

from explorer.config.settings import Config
from explorer.store.store import Store
from explorer.training import syllabus
from explorer.training.examples import Example
from explorer.training.learning import judged_by_flags
from explorer.training.scoring import MAJORITY, NEAREST, Contest, Scorecard
from tests.support.commands import explorer, explorer_json, with_model
from tests.support.fake_messages import FakeMessages, says
from tests.support.reviewed import CASES, review_two_apis


@pytest.fixture
def reviewed(folder):
    with closing(Store()) as store:
        review_two_apis(store)


def verdict(answer, context="", operation="GET /rooms"):
    return Example("verdict", context, answer, "Depot", operation)


def oracle(request):
    [reason] = [reason for rules, _, _, reason in CASES if rules[1] in str(request["messages"])]
    return says(f"**Reject**: {reason}" if reason else "Confirm.")


def test_without_a_model_the_baselines_are_scored_alone(reviewed):
    scores = explorer_json("learn", "eval")

    assert set(scores["right"]) == {NEAREST, MAJORITY}
    assert (scores["train"], scores["scored"], scores["right"][MAJORITY]) == (40, 20, 10)
    assert scores["advice"].startswith("No model was scored")


def test_a_model_is_asked_each_held_out_case_and_no_other(reviewed):
    with FakeMessages([oracle] * 20) as fake:
        scores = explorer_json("learn", "eval", *with_model(fake))

    assert (scores["right"]["model"], len(fake.requests), fake.rejected) == (20, 20, [])


def test_an_answer_without_a_decision_is_wrong(reviewed):
    with FakeMessages([says("I would not confirm this.")] * 20) as fake:
        printed = explorer("learn", "eval", *with_model(fake)).stdout

    assert " 0/20" in printed
    assert "20 answers did not open with a decision" in printed
    assert "Not recommended" in printed


@pytest.mark.parametrize(
    ("count", "wins", "advice"),
    [(20, 5, "Recommended"), (20, 4, "ahead, but"), (20, 0, "does not beat"), (19, 9, "Too little data")],
)
def test_only_a_clear_lead_on_enough_data_is_recommended(count, wins, advice):
    cases = [verdict("reject")] * 10 + [verdict("confirm")] * (count - 10)

    card = Scorecard.of([verdict("confirm")], cases, ["reject"] * wins + ["confirm"] * (count - wins))

    assert advice in card.advice
    assert card.recommends == (advice == "Recommended")


def test_always_giving_the_commonest_answer_is_not_recommended():
    train = [verdict("reject", "slow list"), verdict("confirm", "crash"), verdict("confirm", "leak")]

    card = Scorecard.of(train, [verdict("confirm", "slow search")] * 20, ["confirm"] * 20)

    assert card.contests == {NEAREST: Contest(20, 0), MAJORITY: Contest(0, 0)}
    assert not card.recommends


def test_the_sign_test():
    assert [Contest(*score).chance for score in [(0, 0), (5, 0), (8, 2)]] == [1, 1 / 32, 56 / 1024]


def test_flags_win_over_the_configured_judgment_model():
    config = Config(model="tuned", models={"judgment": {"name": "big", "url": "http://127.0.0.1:1"}})

    settings = judged_by_flags(config).model_for("judgment")

    assert (settings.name, settings.url) == ("tuned", "http://127.0.0.1:1")


def test_an_adapter_is_not_scored_on_operations_that_it_saw(tmp_path):
    syllabus.record(tmp_path, [verdict("confirm")])
    new = verdict("confirm", operation="GET /beds")

    assert syllabus.unseen_by(tmp_path, [verdict("reject", "other words"), new]) == [new]


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["train", "--base", "any"], "pip install '.[learn]'"),
        (["eval", "--adapter", "nowhere"], "holds no adapter"),
        (["eval", "--adapter", "a", "--model", "m"], "not both"),
    ],
)
def test_what_is_missing_is_named(reviewed, monkeypatch, arguments, complaint):
    monkeypatch.setitem(sys.modules, "peft", None)

    result = explorer("learn", *arguments)

    assert result.exit_code == 2
    assert complaint in result.stderr

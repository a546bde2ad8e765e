from contextlib import closing

import pytest

from explorer.config.settings import Config
from explorer.records.model import (
    Decision,
    Ending,
    Exchange,
    Finding,
    Item,
    ItemStatus,
    Leftover,
    Run,
    Session,
    Spent,
    Status,
    Verdict,
    Violation,
)
from explorer.scenario.model import Scenario
from explorer.store.journal import Journal
from explorer.store.store import Store
from tests.support.commands import explorer

AWKWARD = [
    "</pre></style></title><script>alert(1)</script><img src=x onerror=alert(1)> \"'&amp; ]]>",
    "``` \n```\n# heading\n````\n[link](http://a.example) ![image](http://a.example/i.png) `<b>` `` ` <i>",
    "@someone #12 GH-12 www.a.example a@a.example :tada: $x$ *bold* _it_ ~~no~~ \\` | deadbeef1 `a``b`",
    "\x1b[2J\x00\x07\x9b\u202e\uffff\ud800",
]


def audit_and_decide():
    assert explorer("demo", "--headless", "--model", "none", "--no-probes").exit_code == 1
    explorer("confirm", "F-1")
    explorer("reject", "F-2", "--reason", "intended")


@pytest.fixture
def audited(once_per_module):
    """The demo's checklist, with F-1 confirmed and F-2 rejected."""
    once_per_module("audited", audit_and_decide)


@pytest.fixture(params=AWKWARD, ids=["html", "fences", "tracker", "controls"])
def awkward(request):
    return request.param


@pytest.fixture
def store_session():
    """Stores a session that has `text` wherever an API, a model or a person can put some."""

    def store(text="words", ending=Ending.FAULT):
        with closing(Store()) as opened:
            spent = Spent(turns=2, requests=3, cost=None)
            config = Config(url="http://127.0.0.1:1")
            session = Session(api=text, config=config, model=text, ending=ending, reason=text, spent=spent)
            journal = Journal(opened, opened.add_session(session))
            journal.file(finding_with(text))
            journal.file(rejected := finding_with(text, fingerprint="other"))
            journal.decide(rejected, Decision(status=Status.REJECTED, reason=text))
            journal.record(Item(key="a", number=1, text=text, headings=[text], status=ItemStatus.BLOCKED, reason=text))
            journal.notice("note", text)
            journal.save_leftover(Leftover(what=text, actor="anonymous", reason=text))

    return store


def finding_with(text, fingerprint="one"):
    scenario = Scenario(
        title=text.encode(errors="replace").decode(),  # a scenario refuses a lone surrogate here
        steps=[{"id": "made", "request": "POST /things", "body": {"name": text}}],
        expect=[{"says": text, "holds": "made['name'] == 1", "because": text}],
    )
    exchange = Exchange(
        number=1,
        actor="anonymous",
        method="POST",
        target=f"/things?q={text}",
        step="made",
        request_headers={"x-note": text},
        request_body=text,
        status=201,
        response_body=text,
    )
    violation = Violation(expectation=scenario.expect[0], observed=[text, text])
    return Finding(
        title=text,
        operation=f"POST /{text}",
        severity="high",
        kind=text,
        origin="agent",
        fingerprint=fingerprint,
        scenario=scenario,
        evidence=Run(verdict=Verdict.VIOLATED, violations=[violation], exchanges=[exchange]),
        seen=3,
        rounds=3,
        also=[text],
    )

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from threading import Barrier

import pytest

from explorer.config.settings import Config
from explorer.core.errors import InputError, StoreError
from explorer.records.model import Decision, Exchange, Finding, Leftover, Run, Session
from explorer.store.journal import Journal
from explorer.store.store import Store
from tests.support.things import scenario, step


@pytest.fixture
def journal(tmp_path):
    with closing(Store(tmp_path / "sessions" / "explorer.db")) as store:
        yield Journal(store, store.add_session(Session(api="Test", config=Config())))


def test_a_listener_hears_only_what_is_committed(journal):
    heard = []
    with closing(Store(journal.store.db.path)) as reopened:
        journal.listeners.append(lambda event: heard.append(reopened.exchange(event.number)))
        journal.record_exchange(exchange := Exchange(actor="a", method="GET", target="/"))
    assert heard == [exchange]


def test_a_newer_database_is_refused_untouched(journal):
    db = journal.store.db
    db.execute("INSERT INTO _sqlite_migrations (migration_set, name, applied_at) VALUES ('explorer', 'm999', '')")
    db.close()
    before = db.path.read_bytes()
    with pytest.raises(StoreError, match="newer explorer"):
        Store(db.path)
    assert db.path.read_bytes() == before


def test_damage_is_explained(journal, tmp_path):
    (path := tmp_path / "other.db").write_text("not SQLite " * 100)
    with pytest.raises(StoreError, match="Move it aside"):
        Store(path)
    journal.store.db.execute("UPDATE sessions SET data = '{'")
    with pytest.raises(StoreError, match="Move it aside"):
        journal.store.sessions()


def test_surrogates_and_huge_numbers_survive(journal):
    exchange = Exchange(actor="a", method="GET", target="/", operation="GET /\ud800", response_body="\udfff\0")
    journal.record_exchange(exchange)
    journal.save_leftover(leftover := Leftover(what="it", actor="a", body={"\ud800": 2**200}))
    assert (journal.store.exchange(exchange.number), journal.leftovers()) == (exchange, [leftover])


def test_decisions_are_only_added_and_outlive_a_refiling(journal):
    finding = Finding(
        title="Bug", operation="GET /", severity="low", kind="rule", origin="agent", fingerprint="f",
        scenario=scenario(step("a", "GET /")), evidence=Run(verdict="violated"), seen=3, rounds=3,
    )  # fmt: skip
    journal.file(finding)
    for status in ("rejected", "confirmed"):
        journal.decide(finding, Decision(status=status))
    journal.file(finding)
    assert [decision.status for decision in journal.store.finding("f1").decisions] == ["rejected", "confirmed"]


@pytest.mark.parametrize("name", ["F-9", "9" * 30, "", "1 OR 1"])
def test_an_unknown_finding_points_to_the_list(journal, name):
    with pytest.raises(InputError, match="explorer findings"):
        journal.store.finding(name)


def test_a_store_can_be_created_by_many_at_once():
    together = Barrier(4)

    def create(path):
        together.wait(60)
        with closing(Store(path)) as store:
            return store.sessions()

    with ThreadPoolExecutor(4) as pool:
        for attempt in range(15):
            assert list(pool.map(create, [Path(f"{attempt}.db")] * 4)) == [[]] * 4

"""The watch on existing data, on an API that does harm where the guard cannot foresee it."""

import json
from pathlib import Path

from tests.support.apis.styled import CONFIG, Racks, Style
from tests.support.commands import explorer


class Rationed(Racks):
    """Each new rack uses up some of its zone's space."""

    def create(self, kind, data):
        for zone in self.zones:
            zone["space"] -= zone["id"] == data.get("zone")
        return super().create(kind, data)


class Busy(Racks):
    """A colleague edits one crate after another while the audit runs."""

    def create(self, kind, data):
        self.rows["crates"][str(1 + self.made["crates"] % 3)]["title"] = f"edit {len(self.requests)}"
        return super().create(kind, data)


def audit(api, *options):
    Path("explorer.toml").write_text(CONFIG)
    with api:
        return explorer(api.url, "--model", "none", *options)


def test_an_operation_that_changes_an_existing_record_is_stopped_and_named():
    api = Rationed(Style())
    api.zones = [zone | {"space": 100} for zone in api.zones]

    result = audit(api)

    assert "The existing zone n1 changed at $.space after POST /racks (request " in result.stderr
    assert "POST /racks is not sent again" in result.stderr
    assert "8 existing records watched, 1 changed." in result.stdout
    assert [zone["space"] for zone in api.zones] == [99, 100]
    assert json.loads(explorer("report", "--format", "json").stdout)["watched"]["changes"][0]["record"] == "zone n1"
    assert all("1 changed" in explorer("report", "--format", kind).stdout for kind in ("html", "markdown"))


def test_other_peoples_writes_are_counted_and_stop_nothing():
    result = audit(Busy(Style()), "--max-requests", 200)
    assert "3 changed" in result.stdout
    assert "not traced to the audit" in result.stdout
    assert "12 of 12 operations reached" in result.stdout
    assert "not sent again" not in result.stderr


def test_an_allowed_write_that_deletes_existing_records_is_sent_once():
    api = Racks(Style(has_bulk_action=True))
    included = ("--include", "POST /crates/tidy", "--include", "GET /crates*")
    result = audit(api, *included, "--allow", "POST /crates/tidy", "--workers", "1")
    assert "The existing crate 1 disappeared after POST /crates/tidy" in result.stderr
    assert api.sent().count("POST /crates/tidy") == 1

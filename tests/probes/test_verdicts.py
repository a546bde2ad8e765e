"""APIs that are correct but odd raise no alarm, and a fault is blamed on its cause, once."""

import json
import threading
import time
from copy import deepcopy
from pathlib import Path

import pytest

from tests.support.apis.service import (
    INTEGER,
    STRING,
    Operation,
    ServiceWithKeys,
    array,
    between,
    config_of,
    record,
    require,
    text,
)
from tests.support.commands import explorer, explorer_json
from tests.support.exported import run_exported

CONFIG = config_of(["ida"])
WRITTEN = {"title": text(40), "colour": text(10), "pages": INTEGER}
NOTE = record("id title", id=INTEGER, **WRITTEN)
PINS = {"ida": ["a map"], "max": ["a recipe"]}
TRACE = """<!DOCTYPE html><html><head><style>body { margin: 0 }</style></head><body><pre>
Traceback (most recent call last):
  File "/srv/app/views.py", line 12, in add
  File "/srv/app/storage.py", line 40, in save
  File "/usr/lib/python3/site-packages/driver.py", line 7, in run
OverflowError: 9 does not fit</pre></body></html>"""


class Notes(ServiceWithKeys):
    """`meddle` may answer a request in place of its handler."""

    people = ("ida",)

    def __init__(self):
        super().__init__((), ())
        self.notes, self.tables = {}, {}

    def meddle(self, request):
        return None

    def serve(self, handler, request):
        return self.meddle(request) or super().serve(handler, request)

    def error(self, status, message, name):
        return {"message": message}

    def add(self, data):
        number = next(self.numbers)
        return self.notes.setdefault(str(number), {"id": number} | data)

    def note(self, request):
        return require(self.notes.get(request.params["id"]), 404, "no such note")

    @Operation("POST /notes", "Add a note", 201, NOTE, record("title", **WRITTEN))
    def add_note(self, request):
        return self.add(request.data)

    @Operation("GET /notes", "Notes", returns=array(NOTE), query={"limit": between(1, 50), "offset": between(0, 999)})
    def list_notes(self, request):
        shown = [note for note in reversed(self.notes.values()) if "deleted_at" not in note]
        return shown[request.args.get("offset", 0) :][: request.args.get("limit", 20)]

    @Operation("GET /notes/{id}", "One note", returns=NOTE)
    def read_note(self, request):
        return self.note(request)

    @Operation("PATCH /notes/{id}", "Change a note", 200, NOTE, record(**WRITTEN, topic=STRING))
    def change_note(self, request):
        self.note(request).update(request.data)
        return self.note(request)

    @Operation("DELETE /notes/{id}", "Remove a note", 204)
    def remove_note(self, request):
        del self.notes[str(self.note(request)["id"])]


def audit(notes, *options):
    Path("explorer.toml").write_text(CONFIG)
    with notes.as_api() as api:
        return explorer(api.url, "--model", "none", *options)


def titles():
    return [finding["title"] for finding in explorer_json("findings")]


def reasons():
    return {each["reason"] for row in explorer_json("coverage")["operations"] for each in row["not_judged"]}


def sent(request, name):
    return request.json.get(name) if isinstance(request.json, dict) else None


def test_a_soft_delete_is_no_finding():
    notes = Notes()

    def mark(request):
        note = notes.notes.get(request.path.removeprefix("/notes/"))
        if request.method == "DELETE" and note and notes.authenticate(request):
            note["deleted_at"] = "2030-01-01T00:00:00Z"
            return 204, b""
        return None

    notes.meddle = mark
    audit(notes)
    assert titles() == []


@pytest.mark.parametrize(("seconds", "headers"), [(0.4, {}), (3600, {"Cache-Control": "max-age=3600"})])
def test_reads_that_lag_or_are_cached_are_no_finding(seconds, headers):
    notes, kept = Notes(), {}

    def from_the_cache(request):
        note = notes.notes.get(request.path.removeprefix("/notes/"))
        if request.method != "GET" or not notes.authenticate(request):
            return None
        if note and time.monotonic() > kept.get(request.path, (0,))[0]:
            kept[request.path] = time.monotonic() + seconds, deepcopy(note)
        until, stale = kept.get(request.path, (0, None))
        return (200, stale, headers) if time.monotonic() < until else None

    notes.meddle = from_the_cache
    audit(notes)
    assert titles() == []
    assert ("reads are cached, so a change may not show" in reasons()) == bool(headers)


def test_a_colleagues_new_rows_are_no_finding():
    notes = Notes()

    def add_one(request):
        if (request.method, request.path) == ("GET", "/notes"):
            with notes.lock:
                notes.add({"title": "theirs"})

    notes.meddle = add_one
    audit(notes)
    assert titles() == []


def test_a_403_that_the_list_documents_too_makes_no_record_private():
    class Shared(Notes):
        people = ("ida", "max")

        def __init__(self):
            super().__init__()
            self.handlers = Notes().handlers

        def describe(self):
            document = super().describe()
            for operation in (document["paths"]["/notes"]["get"], *document["paths"]["/notes/{id}"].values()):
                operation["responses"]["403"] = {"description": "Forbidden"}
            return document

    Path("explorer.toml").write_text(config_of(["ida", "max"]))
    with Shared().as_api() as api:
        explorer(api.url, "--model", "none")
    assert titles() == []


@pytest.mark.parametrize(
    ("with_403", "is_private"), [(["/users/{name}/pins"], True), (["/users/{name}/pins", "/pins"], False)]
)
def test_a_403_that_ones_own_list_documents_too_makes_no_users_list_private(with_403, is_private):
    class Pins(Notes):
        people = tuple(PINS)

        def describe(self):
            document = super().describe()
            for path in with_403:
                document["paths"][path]["get"]["responses"]["403"] = {"description": "Forbidden"}
            return document

        @Operation("GET /me", "The caller", returns=record("*", name=STRING))
        def me(self, request):
            return {"name": request.user}

        @Operation("GET /pins", "The caller's pins", returns=array(STRING))
        def own_pins(self, request):
            return PINS[request.user]

        @Operation("GET /users/{name}/pins", "A user's pins", returns=array(STRING))
        def pins(self, request):
            return require(PINS.get(request.params["name"]), 404, "no such user")

    Path("explorer.toml").write_text(config_of(list(PINS)))
    with Pins().as_api() as api:
        explorer(api.url, "--model", "none")
    assert titles() == ["Another user can list the entries (GET /users/{name}/pins)"] * is_private


def test_an_object_is_not_required_by_a_flag_inside_it():
    cover = record("", is_framed={"type": "boolean"}) | {"description": "is_framed: whether it needs a frame."}

    class Covers(Notes):
        @Operation(
            "POST /covers",
            "Add a cover",
            201,
            record("id", id=INTEGER, cover=cover),
            record("title", **WRITTEN, cover=cover),
        )
        def add_cover(self, request):
            return self.add(request.data)

    audit(Covers())
    assert titles() == []


def test_an_input_that_only_a_refusal_asked_for_may_be_left_out():
    address = record("*", name=STRING, street=STRING, town=STRING, region=STRING)

    class Labels(Notes):
        is_ready = False

        @Operation("POST /labels", "Add a label", 201, record("id", id=INTEGER), address)
        def add_label(self, request):
            self.is_ready |= "printer" in request.json
            require(self.is_ready, 400, "`printer` is required")
            return {"id": next(self.numbers)}

    audit(labels := Labels())
    assert (labels.is_ready, titles()) == (True, [])


def test_an_existing_id_that_comes_back_as_text_is_not_taken_for_a_new_one():
    notes = Notes()
    theirs = str(notes.add({"title": "theirs"})["id"])

    def overwrite(request):
        is_creation = (request.method, request.path) == ("POST", "/notes") and sent(request, "title")
        return (201, {"id": theirs, "title": sent(request, "title")}) if is_creation else None

    notes.meddle = overwrite
    audit(notes)
    assert notes.notes == {theirs: {"id": int(theirs), "title": "theirs"}}


def test_a_redirect_is_no_acceptance():
    notes = Notes()
    notes.meddle = lambda request: (302, b"", {"Location": "/"}) if sent(request, "title") == "" else None
    audit(notes)
    assert titles() == []
    assert "`response` was redirected, which is neither a refusal nor an acceptance" in reasons()


def test_a_crash_that_only_the_audits_own_load_causes_is_no_finding():
    notes, busy = Notes(), threading.Lock()

    def one_at_a_time(request):
        if request.method != "PATCH":
            return None
        if not busy.acquire(blocking=False):
            return 500, {"error": "locked"}
        time.sleep(0.01)
        return busy.release()

    notes.meddle = one_at_a_time
    audit(notes)
    assert titles() == []


def test_one_fault_in_many_places_is_one_finding_that_lists_them():
    notes = Notes()
    has_null = lambda request: isinstance(request.json, dict) and None in request.json.values()  # noqa: E731
    notes.meddle = lambda request: (500, {"error": "oops"}) if has_null(request) else None
    audit(notes)
    [finding] = explorer_json("findings")
    places = [finding["title"], *finding["also"]]
    assert "Crash on `pages` set to null (PATCH /notes/{id})" in places
    assert len(places) == 7


def test_allowed_nulls_that_each_break_their_own_column_are_one_finding():
    class Nullable(Notes):
        def __init__(self):
            super().__init__()
            self.handlers = Notes().handlers

        def describe(self):
            document = deepcopy(super().describe())
            body = document["paths"]["/notes/{id}"]["patch"]["requestBody"]["content"]["application/json"]["schema"]
            body["properties"] = {name: schema | {"nullable": True} for name, schema in body["properties"].items()}
            return document

        def meddle(self, request):
            nulls = [name for name in ("title", "colour") if sent(request, name) is None and name in str(request.body)]
            is_null_update = request.method == "PATCH" and nulls and isinstance(request.json, dict)
            return (500, {"detail": f"IntegrityError: {nulls[0]} is NOT NULL"}) if is_null_update else None

    audit(Nullable())
    [finding] = explorer_json("findings")
    assert finding["severity"] == "medium"
    assert all(any(name in place for place in (finding["title"], *finding["also"])) for name in ("`title`", "`colour`"))


def test_a_debug_page_is_shown_by_its_exception_and_an_innocent_input_is_not_blamed():
    notes, stored = Notes(), []

    def overflow(request):
        pages = sent(request, "pages")
        stored.extend([pages] if isinstance(pages, int) and pages > 10**9 else [])
        is_poisoned = stored and (request.method, request.path) == ("GET", "/notes")
        return (500, TRACE.encode()) if is_poisoned or pages in stored else None

    notes.meddle = overflow
    audit(notes, "--workers", 1, "--exclude", "PATCH /*")
    [finding] = explorer_json("findings")
    assert finding["title"] == "Crash on `pages` set to the largest 64-bit number (POST /notes)"
    assert not any("`limit`" in place or "`offset`" in place for place in finding["also"])
    shown = explorer("show", "F-1").stdout
    assert "OverflowError: 9 does not fit (at app/storage.py:40)" in shown
    assert "margin" not in shown


def test_a_503_that_only_one_request_gets_is_a_finding_whose_test_fails(folder, monkeypatch):
    notes = Notes()
    notes.meddle = lambda request: (503, {}) if sent(request, "pages") == -1 else None
    monkeypatch.setenv("IDA_TOKEN", "ida-test-key")
    Path("explorer.toml").write_text(CONFIG.replace("ida-test-key", "${IDA_TOKEN}"))
    with notes.as_api() as api:
        explorer(api.url, "--model", "none", "--exclude", "PATCH /*")
        assert titles() == ["Crash on `pages` set to -1 (POST /notes)"]
        explorer("confirm", "--all")
        results = run_exported(folder / "tests/regression", EXPLORER_BASE_URL=api.url, IDA_TOKEN="ida-test-key")
    assert list(results.outcomes.values()) == ["failed"]


def test_a_crash_during_clean_up_is_a_finding():
    notes = Notes()

    def crash_once_edited(request):
        note = notes.notes.get(request.path.removeprefix("/notes/"), {})
        return (500, {}) if request.method == "DELETE" and "topic" in note else None

    notes.meddle = crash_once_edited
    audit(notes)
    assert titles() == ["Crash on removing a note that has been used (DELETE /notes/{id})"]


def test_a_fix_that_crashes_is_not_fixed():
    notes, answer = Notes(), [200]

    def open_to_all(request):
        note = notes.notes.get(request.path.removeprefix("/notes/"))
        return (answer[0], note) if request.method == "GET" and note and not notes.authenticate(request) else None

    notes.meddle = open_to_all
    Path("explorer.toml").write_text(CONFIG)
    with notes.as_api() as api:
        explorer(api.url, "--model", "none")
        assert titles() == ["Anyone without a login can read a note (GET /notes/{id})"]
        explorer("confirm", "--all")
        states = []
        for answer[0] in (500, 401):
            states += [row["state"] for row in json.loads(explorer("recheck", "--url", api.url, "--json").stdout)]
    assert states == ["failing", "fixed"]


def test_a_firewall_that_shuts_the_audit_out_gives_exit_code_3():
    notes = Notes()
    api = notes.as_api()
    answer = api.answer
    page = 403, b"<html>Blocked</html>", {"Content-Type": "text/html"}
    api.answer = lambda request: page if len(api.requests) > 60 else answer(request)
    Path("explorer.toml").write_text(CONFIG)
    with api:
        result = explorer(api.url, "--model", "none")
    assert result.exit_code == 3
    assert "a firewall may have shut the audit out" in result.stdout


def test_a_crash_on_optional_inputs_sent_together_is_a_finding():
    notes = Notes()
    has_both = lambda request: request.method == "POST" and sent(request, "colour") and sent(request, "pages")  # noqa: E731
    notes.meddle = lambda request: (500, {}) if has_both(request) else None
    audit(notes, "--exclude", "PATCH /*")
    assert titles() == ["Crash on a request that follows the description (POST /notes)"]


def test_an_operation_that_stops_working_is_warned_of_and_no_input_is_blamed():
    notes, is_broken = Notes(), []

    def break_for_good(request):
        is_broken.extend([True] if sent(request, "title") == "" else [])
        return (500, {}) if is_broken and request.method == "PATCH" else None

    notes.meddle = break_for_good
    result = audit(notes, "--workers", 1)
    assert "PATCH /notes/{id} now crashes on a request that worked earlier in this audit." in result.output
    assert not any("`" in place for each in explorer_json("findings") for place in (each["title"], *each["also"]))


def test_a_key_of_a_map_that_is_echoed_and_not_stored_is_a_finding():
    labels = {"type": "object", "additionalProperties": STRING}
    labelled = record("id title", id=INTEGER, labels=labels, **WRITTEN)

    class Labelled(Notes):
        @Operation("POST /notes", "Add a note", 201, labelled, record("title", **WRITTEN))
        def add_note(self, request):
            return self.add(request.data | {"labels": {}})

        @Operation("GET /notes/{id}", "One note", returns=labelled)
        def read_note(self, request):
            return self.note(request)

        @Operation("PATCH /notes/{id}", "Change a note", 200, labelled, record(**WRITTEN, labels=labels))
        def change_note(self, request):
            self.note(request).update(request.data | {"labels": {}})
            return self.note(request) | request.data

    audit(Labelled())
    assert titles() == ["`labels` is accepted but not stored (PATCH /notes/{id})"]

"""Faults that only a sequence shows, and promises that a person writes."""

from pathlib import Path

from tests.support.apis.service import INTEGER, Operation, Service, choice, record, require, text
from tests.support.commands import explorer, explorer_json

TIMER = record("*", id=INTEGER, state=choice("running", "paused"), laps=INTEGER, best=INTEGER)
INVARIANT = """promises:
  invariants:
    - {resource: timer, says: the best lap is one of its laps, holds: "it['best'] <= it['laps']"}
"""


class Timers(Service):
    def __init__(self, *bugs):
        super().__init__(["lap_after_a_break", "best_runs_ahead"], bugs)
        self.timers, self.breaks, self.tables = {}, set(), {}

    def authenticate(self, request):
        return "anyone"

    def error(self, status, message, name):
        return {"message": message}

    def describe(self):
        return {"openapi": "3.0.3", "info": {"title": "Timers", "version": "1"}, "paths": self.paths(record())}

    def timer(self, request):
        return require(self.timers.get(request.params["id"]), 404, "no such timer")

    @Operation("POST /timers", "Start a timer", 201, TIMER, record("*", name=text(20)))
    def start(self, request):
        number = next(self.numbers)
        timer = {"id": number, "state": "running", "laps": 0, "best": 0} | request.data
        return self.timers.setdefault(str(number), timer)

    @Operation("GET /timers/{id}", "One timer", returns=TIMER)
    def read(self, request):
        return self.timer(request)

    @Operation("DELETE /timers/{id}", "Remove a timer", 204)
    def remove(self, request):
        del self.timers[str(self.timer(request)["id"])]

    @Operation("POST /timers/{id}/pause", "Pause it", returns=TIMER)
    def pause(self, request):
        timer = self.timer(request)
        timer["state"] = "paused"
        timer["best"] += 2 * (timer["laps"] > 0 and "best_runs_ahead" in self.bugs)
        return timer

    @Operation("POST /timers/{id}/lap", "Count a lap", returns=TIMER)
    def lap(self, request):
        timer = self.timer(request)
        if timer["state"] == "paused" and timer["laps"] and "lap_after_a_break" in self.bugs:
            return 500, {}
        timer["laps"] += 1
        return timer


def audit(*bugs):
    with Timers(*bugs).as_api() as api:
        return explorer(api.url, "--model", "none")


def writes_of(number):
    steps = [line.split() for line in explorer("show", number).stdout.splitlines() if line.startswith("step ")]
    return [step[4].rpartition("/")[2] for step in steps if step[3] == "POST"]


def test_a_failing_walk_is_shrunk_and_is_the_same_on_every_run():
    audit("lap_after_a_break")
    [first] = explorer_json("findings")
    assert sorted(writes_of(first["id"])) == ["lap", "lap", "pause"]
    audit("lap_after_a_break")
    [second] = explorer_json("findings")
    assert (second["title"], second["fingerprint"]) == (first["title"], first["fingerprint"])


def test_a_persons_invariant_is_judged_after_each_step():
    audit("best_runs_ahead")
    assert explorer_json("findings") == []
    Path("explorer-map.yaml").write_text(INVARIANT)
    audit("best_runs_ahead")
    [finding] = explorer_json("findings")
    assert finding["title"] == "A timer breaks the rule that the best lap is one of its laps (POST /timers/{id}/pause)"
    assert writes_of(finding["id"]) == ["lap", "pause"]
    assert audit().exit_code == 0


def test_a_wrong_promise_is_named_with_its_line_and_costs_only_itself():
    wrong = "    - {resource: clock, says: x, holds: \"it['x']\"}\n  once:\n    - {operation: POST /timer}\n"
    Path("explorer-map.yaml").write_text(INVARIANT + wrong)
    result = audit("best_runs_ahead")
    assert "line 4 (promises > invariants): no such resource was learnt" in result.stderr
    assert "line 6 (promises > once): the API has no such operation. Did you mean `POST /timers`?" in result.stderr
    [finding] = explorer_json("findings")
    assert "the best lap is one of its laps" in finding["title"]

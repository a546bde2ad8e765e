import random
from itertools import count
from urllib.parse import urlencode

import pytest

from explorer.probes import passes
from explorer.records.model import Verdict
from tests.support.apis import styled
from tests.support.apis.service import BOOLEAN, INTEGER, STRING, array, between, choice, record
from tests.support.apis.styled import Racks, Style
from tests.support.probing import findings_on, verdict_on
from tests.support.servers import Api

WRITTEN = {"name": STRING, "weight": between(1, 500), "shade": choice("red", "green"), "archived": BOOLEAN}
QUERY = {
    "page": INTEGER,  # trap: nothing says where pages start
    "per_page": between(1, 30),
    "q": STRING | {"description": "Part of the name."},
    "shade": choice("all", "red", "green"),  # trap: a choice that matches everything
    "archived": BOOLEAN,  # trap: a flag that widens
    "min_weight": INTEGER,
}
ORDERS = {"sort": choice("weight", "name"), "direction": choice("asc", "desc")}


class Stones:
    """A list with one fault at most, which holds `seeded` rows already."""

    def __init__(self, bug=None, seeded=0, sortable=True, newest_first=True):
        self.bug, self.ids, self.sortable = bug, count(1), sortable
        self.rows, self.newest_first = {}, newest_first and bug != "oldest first"
        for index in range(seeded):
            self.add({"name": f"{'Zaé'[index % 3]}{index}", "weight": index % 400 + 1, "shade": "red"})

    def api(self):
        return Api(
            {
                "GET /openapi.json": lambda _: (200, self.describe()),
                "POST /stones": lambda request: (201, self.add(request.json)),
                "GET /stones": self.list,
                "GET /stones/{id}": lambda request: (200, self.rows[request.params["id"]]),
                "DELETE /stones/{id}": lambda request: (200, self.rows.pop(request.params["id"])),
            }
        )

    def add(self, body):
        number = next(self.ids)
        return self.rows.setdefault(str(number), {"id": number, "archived": False, **body})

    def matching(self, query):
        rows = list(self.rows.values())[:: -1 if self.newest_first else 1]
        text = query.get("q", "")
        rows = [r for r in rows if (r["name"].startswith(text) if self.bug == "prefix search" else text in r["name"])]
        rows = [r for r in rows if query.get("shade", "all") in ("all", r["shade"]) or self.bug == "shade ignored"]
        rows = [r for r in rows if r["weight"] >= int(query.get("min_weight", 0)) + (self.bug == "strict bound")]
        if field := query.get("sort"):
            as_key = str if self.bug == "sorted as text" else {"name": str.casefold, "weight": int}[field]
            rows.sort(key=lambda row: as_key(row[field]), reverse=query.get("direction") == "desc")
        return rows

    def list(self, request):
        query, rows = request.query, self.matching(request.query)
        page, size = max(int(query.get("page", 1)), 1), int(query.get("per_page", 10))
        shown = rows[(page - 1) * size : page * size + (self.bug == "long page")]
        if self.bug == "stale entry":
            shown = [row | {"name": row["name"] + "!"} for row in shown]
        more = page * size < len(rows)
        following = urlencode(query | {"page": page + 1 + (self.bug == "link skips")})
        meta = {
            "count": len(shown),  # trap: of the page
            "total": len(self.rows if self.bug == "unfiltered total" else rows),
            "total_pages": max(len(rows) // size, 1) if self.bug == "pages rounded down" else -(-len(rows) // size),
            "has_more": more or self.bug == "always more",
        }
        return 200, {"items": shown, "meta": meta}, {"Link": f'</stones?{following}>; rel="next"'} if more else {}

    def describe(self):
        def returning(schema, status="200"):
            return {"responses": {status: {"description": "", "content": {"application/json": {"schema": schema}}}}}

        stone = record(id=INTEGER, **WRITTEN)
        query = QUERY | (ORDERS if self.sortable else {})
        parameters = [
            {"name": name, "in": "query", "schema": schema, "description": schema.get("description", "")}
            for name, schema in query.items()
        ]
        body = {"content": {"application/json": {"schema": record("name weight shade", **WRITTEN)}}}
        listing = {"summary": "Stones, newest first.", "parameters": parameters}
        paths = {
            "/stones": {
                "get": listing | returning(record(items=array(stone))),
                "post": {"requestBody": body} | returning(stone, "201"),
            },
            "/stones/{id}": {"get": returning(stone), "delete": returning(stone)},
        }
        return {"openapi": "3.1.0", "info": {"title": "Stones", "version": "1"}, "paths": paths}


def list_findings(api, config_text=""):
    return findings_on(api, config_text, passes.LISTS)


@pytest.mark.parametrize("seeded", [0, 250])
def test_a_correct_list_raises_no_alarm_and_keeps_its_rows(seeded):
    stones = Stones(seeded=seeded)
    assert list_findings(stones.api()) == []
    assert len(stones.rows) == seeded


@pytest.mark.parametrize(
    ("bug", "title"),
    [
        ("long page", "more than `per_page`"),
        ("link skips", "Paging by its next link"),
        ("always more", "`has_more`"),
        ("pages rounded down", "`total_pages`"),
        ("unfiltered total", "`total` ignores"),
        ("shade ignored", "do not match `shade`"),
        ("prefix search", "matches `q`"),
        ("strict bound", "matches `min_weight`"),
        ("sorted as text", "not sorted by `weight`"),
        ("stale entry", "shows another `name`"),
        ("oldest first", "newest first"),
    ],
)
def test_each_fault_is_one_finding_that_holds_once_it_is_fixed(bug, title):
    (finding,) = list_findings(Stones(bug, sortable=bug != "oldest first").api())
    assert title in finding.title
    assert [verdict_on(Stones(seeded=seeded).api(), finding) for seeded in (0, 250)] == [Verdict.HELD] * 2


@pytest.mark.parametrize("bug", ["link skips", "unfiltered total", "shade ignored", "sorted as text"])
def test_a_fault_is_found_when_new_rows_land_on_a_later_page(bug):
    (finding,) = list_findings(Stones(bug, seeded=250, newest_first=False).api())
    assert verdict_on(Stones(bug).api(), finding) is Verdict.VIOLATED


def test_a_page_count_is_judged_whatever_the_number_of_rows():
    (finding,) = list_findings(Stones("pages rounded down").api())
    verdicts = {verdict_on(Stones("pages rounded down", seeded).api(), finding) for seeded in (1, 9, 57)}
    assert verdicts == {Verdict.VIOLATED}


def test_a_list_that_leaves_out_new_resources_is_found():
    resource = {"responses": {"200": {"description": ""}}}
    body = {"requestBody": {"content": {"application/json": {"schema": record("name", name=STRING)}}}}
    paths = {"/notes": {"get": resource, "post": resource | body}}
    ids = count(2)
    routes = {
        "GET /openapi.json": lambda _: (200, {"openapi": "3.1.0", "info": {"title": "Notes"}, "paths": paths}),
        "POST /notes": lambda request: (201, {"id": next(ids), **request.json}),
        "GET /notes": lambda _: (200, [{"id": 1, "name": "old"}]),
    }
    assert [finding.title for finding in list_findings(Api(routes))] == ["A new note is not listed (GET /notes)"]


def test_a_random_key_without_digits_is_no_word_to_filter_by():
    dice, rows = random.Random(1), []
    note = {"type": "object", "properties": {"id": {"type": "string"}, "name": {"type": "string"}}}
    draft = {"type": "object", "required": ["name"], "properties": {"name": {"type": "string"}}}
    made = {"201": {"description": "", "content": {"application/json": {"schema": note}}}}
    listed = {"200": {"description": "", "content": {"application/json": {"schema": {"type": "array", "items": note}}}}}
    create = {"requestBody": {"content": {"application/json": {"schema": draft}}}, "responses": made}
    read = {"parameters": [{"name": "id", "in": "query", "schema": {"type": "string"}}], "responses": listed}
    paths = {"/notes": {"post": create, "get": read}}

    def add(request):
        rows.append({"id": "".join(dice.choices("abcdefGHIJKL", k=8)), "name": request.json.get("name")})
        return 201, rows[-1]

    routes = {
        "GET /openapi.json": lambda _: (200, {"openapi": "3.1.0", "info": {"title": "Notes"}, "paths": paths}),
        "POST /notes": add,
        "GET /notes": lambda request: (200, [row for row in rows if request.query.get("id") in (None, row["id"])]),
    }
    assert list_findings(Api(routes)) == []


def test_rows_that_name_one_entry_of_a_catalogue_are_not_taken_to_differ():
    api = Racks(Style())
    listed = api.paths["/racks"]["get"]
    listed["parameters"] = [{"name": "zone", "in": "query", "schema": {"type": "integer"}}]
    whole = api.routes["GET /racks"]

    def in_zone(request):
        status, racks = whole(request)[:2]
        return status, [rack for rack in racks if request.query.get("zone") in (None, str(rack.get("zone")))]

    api.routes["GET /racks"] = in_zone
    assert list_findings(api, styled.CONFIG) == []
    assert any("zone" in request.query for request in api.requests)

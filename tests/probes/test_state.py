import pytest

from explorer.probes import passes
from explorer.records.model import Verdict
from tests.support.apis.service import (
    DATE,
    INTEGER,
    STRING,
    Operation,
    Service,
    array,
    between,
    choice,
    record,
    require,
    text,
)
from tests.support.probing import findings_on, verdict_on

FAULTS = {
    "unreadable": "A new hall cannot be read (POST /halls)",
    "drops_note": "`note` is accepted but not stored (POST /halls)",
    "ignores_note": "`note` is accepted but not stored (PATCH /halls/{id})",
    "duplicate_on_update": "A `code` that is taken is accepted (PATCH /halls/{id})",
    "edits_deleted": "A deleted hall can still be updated (DELETE /halls/{id})",
    "second_delete": "Crash on something that is no longer there (DELETE /halls/{id})",
    "photos_outlive": "The photo of a deleted hall is still served (GET /halls/{id}/photos)",
    "second_photo": "A second photo is accepted (POST /halls/{id}/photos)",
    "same_id": "A new guest gets the key of another (POST /guests)",
    "unknown_guest": "A `guestId` that names no guest is accepted (POST /hires)",
    "overdraws": "It succeeds when the hall's `seats` is used up (POST /hires)",
    "negative_seats": "The hall's `seats` can be taken below 0 (POST /halls/{id}/resize)",
    "keeps_dates": "A cancelled hire still blocks its dates (POST /hires)",
    "keeps_seat": "The hall's `seats` is not given back (POST /hires/{id}/cancel)",
    "cancels_begun": "A hire that is `begun` can be made `cancelled` (POST /hires/{id}/cancel)",
    "revives": "A hire that is `cancelled` can be made `begun` (POST /hires/{id}/begin)",
}
HALL = {"name": text(40), "note": text(80), "code": text(20) | {"description": "Unique."}, "seats": between(0, 99)}
HIRE = record("*", id=INTEGER, status=choice("held", "begun", "cancelled"))
MADE = record("*", id=INTEGER)


class Halls(Service):
    """Traps: names are upper-cased, guests are deleted softly, hires outlive their hall, and unliking keeps it."""

    def __init__(self, *bugs):
        super().__init__(FAULTS, bugs)
        self.halls, self.removed, self.photos, self.guests, self.hires, self.tables = {}, {}, {}, {}, {}, {}

    def authenticate(self, request):
        return "anyone"

    def error(self, status, message, name):
        return {"message": message}

    def describe(self):
        return {"openapi": "3.0.3", "info": {"title": "Halls", "version": "1"}, "paths": self.paths(record())}

    def add(self, rows, row):
        number = next(self.numbers)
        return rows.setdefault(str(number), {"id": number} | row)

    def find(self, rows, request):
        return require(rows.get(request.params["id"]), 404, "not found")

    def require_free(self, code):
        require(all(hall["code"] != code for hall in self.halls.values()), 409, "the code is taken")

    @Operation("POST /halls", "Add a hall", 201, MADE, record("name code seats", **HALL))
    def add_hall(self, request):
        self.require_free(request.data["code"])
        hall = {"note": None} | request.data | {"name": request.data["name"].upper()}
        return self.add(self.halls, hall | ({"note": None} if "drops_note" in self.bugs else {}))

    @Operation("GET /halls/{id}", "One hall", returns=MADE)
    def read_hall(self, request):
        hall = self.find(self.halls, request)
        require(not (hall["note"] and "unreadable" in self.bugs and "edited" not in hall), 404, "not found")
        return hall

    @Operation("PATCH /halls/{id}", "Change a hall", returns=MADE, body=record(**HALL))
    def change_hall(self, request):
        hall = self.find(self.halls | (self.removed if "edits_deleted" in self.bugs else {}), request)
        if "duplicate_on_update" not in self.bugs:
            self.require_free(request.data.get("code"))
        hall |= request.data | {"edited": True} | ({"note": hall["note"]} if "ignores_note" in self.bugs else {})
        return hall

    @Operation("DELETE /halls/{id}", "Remove a hall. Its hires are kept.", 204)
    def remove_hall(self, request):
        if "second_delete" not in self.bugs:
            self.find(self.halls, request)
        self.removed[request.params["id"]] = self.halls.pop(request.params["id"])

    @Operation("DELETE /liked/{hall_id}", "Take back a like", 204)
    def unlike(self, request):
        require(request.params["hall_id"] in self.halls, 404, "not found")

    @Operation("POST /halls/{id}/photos", "A second photo of one hall gives 409.", 201, MADE, record(title=STRING))
    def add_photo(self, request):
        photos = self.photos.setdefault(self.find(self.halls, request)["id"], {})
        require(not photos or "second_photo" in self.bugs, 409, "it has one")
        return self.add(photos, request.data)

    @Operation("GET /halls/{id}/photos", "Its photos", returns=array(MADE))
    def list_photos(self, request):
        hall = self.find(self.halls | (self.removed if "photos_outlive" in self.bugs else {}), request)
        return list(self.photos.get(hall["id"], {}).values())

    @Operation("POST /halls/{id}/resize", "Add or remove seats", returns=MADE, body=record("*", delta=INTEGER))
    def resize(self, request):
        hall = self.find(self.halls, request)
        require(hall["seats"] + request.data["delta"] >= 0 or "negative_seats" in self.bugs, 409, "too few seats")
        hall["seats"] += request.data["delta"]
        return hall

    @Operation("POST /guests", "Add a guest", 201, MADE, record("*", name=STRING))
    def add_guest(self, request):
        if "same_id" in self.bugs:
            self.guests["7"] = {"id": 7, "active": True} | request.data
            return self.guests["7"]
        return self.add(self.guests, {"active": True} | request.data)

    @Operation("GET /guests/{id}", "One guest", returns=MADE)
    def read_guest(self, request):
        return self.find(self.guests, request)

    @Operation("DELETE /guests/{id}", "Remove a guest", 204)
    def remove_guest(self, request):
        self.find(self.guests, request)["active"] = "same_id" in self.bugs and next(self.numbers)

    @Operation("POST /hires", "Hire a seat", 201, HIRE, record("*", hallId=INTEGER, guestId=INTEGER, day=DATE))
    def hire(self, request):
        hall = require(self.halls.get(str(request.data["hallId"])), 404, "no such hall")
        require(str(request.data["guestId"]) in self.guests or "unknown_guest" in self.bugs, 404, "no such guest")
        require(hall["seats"] > 0 or "overdraws" in self.bugs, 409, "it is full")
        holding = [hire for hire in self.hires.values() if hire["status"] != "cancelled" or "keeps_dates" in self.bugs]
        require(not any(request.data.items() <= hire.items() for hire in holding), 409, "the day is taken")
        hall["seats"] -= 1
        return self.add(self.hires, request.data | {"status": "held"})

    @Operation("GET /hires/{id}", "One hire", returns=HIRE)
    def read_hire(self, request):
        return self.find(self.hires, request)

    @Operation("POST /hires/{id}/begin", "Begin a hire", returns=HIRE)
    def begin(self, request):
        hire = self.find(self.hires, request)
        require(hire["status"] != "cancelled" or "revives" in self.bugs, 409, "it is cancelled")
        hire["status"] = "begun"
        return hire

    @Operation("POST /hires/{id}/cancel", "Only a `held` hire can be cancelled.", returns=HIRE)
    def cancel(self, request):
        hire = self.find(self.hires, request)
        require(hire["status"] != "begun" or "cancels_begun" in self.bugs, 409, "it has begun")
        if hire["status"] != "cancelled" and "keeps_seat" not in self.bugs:
            self.halls[str(hire["hallId"])]["seats"] += 1
        hire["status"] = "cancelled"
        return hire


# No fault hides another of its group.
GROUPS = [
    ["unreadable", "same_id", "revives"],
    ["drops_note", "edits_deleted", "second_photo", "overdraws", "keeps_dates"],
    ["ignores_note", "second_delete", "unknown_guest", "keeps_seat"],
    ["duplicate_on_update", "photos_outlive", "negative_seats", "cancels_begun"],
]


@pytest.mark.parametrize("bugs", GROUPS, ids=" ".join)
def test_each_fault_is_one_finding_that_holds_once_it_is_fixed(bugs):
    findings = findings_on(Halls(*bugs).as_api(), "", passes.STORAGE, passes.STATE)
    assert sorted(finding.title for finding in findings) == sorted(FAULTS[bug] for bug in bugs)
    assert {verdict_on(Halls().as_api(), finding) for finding in findings} == {Verdict.HELD}

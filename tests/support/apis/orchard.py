"""An orchard in HAL: records have links and no ids, references are links, and actors are found in a list of users.

Traps: a page is capped below its declared maximum, a picking is only marked as deleted, "managers" are those of one
orchard, an orchard's stall number is for others to quote, and saving a supplier twice gives the first.
"""

from tests.support.apis.service import (
    INTEGER,
    STRING,
    Operation,
    ServiceWithKeys,
    array,
    between,
    choice,
    config_of,
    record,
    require,
    text,
)

PEOPLE = ("pomona", "johnny")
CONFIG = config_of([*PEOPLE, "root"]) + 'role = "admin"\n'
BUGS = {
    "wrong_location": "The Location of a new picking leads nowhere (POST /pickings)",
    "sorts_as_text": "The list is not sorted by `trees` for `sort=trees` (GET /orchards)",
    "open_diary": "Another user can list what belongs to an orchard (GET /orchards/{id}/diary)",
    "open_wages": "Another user can call it (GET /users/{userId}/wages)",
}
PAGE_CAP = 20
LINKS = record(self=record(href=STRING))
ORCHARD = record("*", name=text(40), trees=between(1, 999), stallNumber=STRING, _links=LINKS)
PICKING = record("*", status=choice("planned", "dropped"), _links=LINKS)
SUPPLIER = record("*", id=INTEGER, label=text(40), stallNumber=STRING)
PAGING = {"size": between(1, 500) | {"default": 10}, "page": between(0, 999) | {"default": 0}}
SORT = STRING | {"description": "One of these properties: trees."}


def build(bugs=()):
    return Orchards(bugs).as_api()


def paged(request, rows, name):
    size = min(request.args["size"], PAGE_CAP)
    return {"_embedded": {name: rows[request.args["page"] * size :][:size]}, "totalElements": len(rows)}


def page_of(name, entry):
    return record(_embedded=record(**{name: array(entry)}), totalElements=INTEGER)


class Orchards(ServiceWithKeys):
    people = (*PEOPLE, "root")
    admin = "root"
    path_types = {"id": INTEGER, "userId": INTEGER}

    def __init__(self, bugs):
        super().__init__(BUGS, bugs)
        self.orchards, self.managers, self.diaries, self.pickings, self.suppliers = {}, {}, {}, {}, {}
        self.users = [{"id": 700 + index, "name": name} for index, name in enumerate(self.people)]
        self.varieties = [{"id": number, "name": f"Pippin {number}"} for number in range(PAGE_CAP + 7)]

    def add(self, rows, collection, row):
        href = f"/{collection}/{next(self.numbers)}"
        return 201, rows.setdefault(href, row | {"_links": {"self": {"href": href}}}), {"Location": href}

    def own(self, request, href=None):
        href = href or f"/orchards/{request.params['id']}"
        require(href in self.orchards and request.user in (*self.managers[href], self.admin), 404, "no such orchard")
        return href

    def picking(self, request):
        picking, orchard = require(self.pickings.get(f"/pickings/{request.params['id']}"), 404, "no such picking")
        self.own(request, orchard)
        return picking

    def user(self, request):
        return require([user for user in self.users if str(user["id"]) == request.params["userId"]], 404, "no user")[0]

    @Operation("GET /users", "", returns=array(record(id=INTEGER, name=STRING)))
    def list_users(self, request):
        return self.users

    @Operation("GET /users/{userId}/wages", "", returns=record(due=INTEGER), refusals=[403])
    def read_wages(self, request):
        require(self.user(request)["name"] == request.user or "open_wages" in self.bugs, 403, "not yours")
        return {"due": 12}

    @Operation("GET /varieties", "", returns=page_of("varieties", record(id=INTEGER, name=STRING)), query=PAGING)
    def list_varieties(self, request):
        return paged(request, self.varieties, "varieties")

    @Operation("POST /orchards", "Plant an orchard", 201, ORCHARD, record("*", name=text(40), trees=between(1, 999)))
    def plant(self, request):
        made = self.add(self.orchards, "orchards", request.data | {"stallNumber": f"S-{next(self.numbers)}"})
        self.managers[made[2]["Location"]], self.diaries[made[2]["Location"]] = {request.user}, []
        return made

    @Operation("GET /orchards", "", returns=page_of("orchards", ORCHARD), query=PAGING | {"sort": SORT})
    def list_orchards(self, request):
        rows = [row for href, row in self.orchards.items() if request.user in self.managers[href]]
        if request.args.get("sort") == "trees":
            rows.sort(key=lambda row: str(row["trees"]) if "sorts_as_text" in self.bugs else row["trees"])
        return paged(request, rows, "orchards")

    @Operation("GET /orchards/{id}", "", returns=ORCHARD)
    def read_orchard(self, request):
        return self.orchards[self.own(request)]

    @Operation("DELETE /orchards/{id}", "Managers only.", 204)
    def fell(self, request):
        del self.orchards[self.own(request)]

    @Operation("PUT /orchards/{id}/members/{userId}", "", 204, body=record("*", role=choice("picker", "manager")))
    def hire(self, request):
        managers, name = self.managers[self.own(request)], self.user(request)["name"]
        if request.data["role"] == "manager":
            managers.add(name)

    @Operation("POST /orchards/{id}/sprayings", "Add a spraying", 201, record(id=INTEGER), record("*", note=text(40)))
    def spray(self, request):
        self.diaries[self.own(request)].append(entry := {"id": next(self.numbers)} | request.data)
        return entry

    @Operation("GET /orchards/{id}/diary", "", returns=array(record(day=STRING)))
    def read_diary(self, request):
        href = f"/orchards/{request.params['id']}"
        is_open = href in self.orchards and "open_diary" in self.bugs
        return [{"day": f"day {entry['id']}"} for entry in self.diaries[href if is_open else self.own(request)]]

    @Operation("POST /pickings", "Plan", 201, PICKING, record("*", orchard=STRING | {"examples": ["/orchards/1"]}))
    def plan(self, request):
        orchard = self.own(request, request.data["orchard"] or "none")
        status, picking, headers = self.add({}, "pickings", {"status": "planned"})
        self.pickings[headers["Location"]] = picking, orchard
        return status, picking, {"Location": f"/pickings/1{orchard[-4:]}"} if "wrong_location" in self.bugs else headers

    @Operation("GET /pickings/{id}", "", returns=PICKING)
    def read_picking(self, request):
        return self.picking(request)

    @Operation("DELETE /pickings/{id}", "", 204)
    def drop_picking(self, request):
        self.picking(request)["status"] = "dropped"

    @Operation("POST /suppliers", "Save", 201, SUPPLIER, record("*", label=text(40), stallNumber=STRING), also=[200])
    def save_supplier(self, request):
        stall = request.data["stallNumber"]
        require(any(row["stallNumber"] == stall for row in self.orchards.values()), 400, "unknown", "stallNumber")
        is_new = (request.user, stall) not in self.suppliers
        supplier = self.suppliers.setdefault((request.user, stall), {"id": next(self.numbers)} | request.data)
        return 201 if is_new else 200, supplier

    @Operation("GET /suppliers", "", returns=page_of("suppliers", SUPPLIER), query=PAGING)
    def list_suppliers(self, request):
        return paged(request, [row for (user, _), row in self.suppliers.items() if user == request.user], "suppliers")

"""A granary: a haul names two silos in words of its own, needs grain in one of them, and fills a history.

Traps: grain may be hauled to anyone's silo, a delivery shows a running level that looks like a key, and only a sealed
silo has to be aired before it is pulled down.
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

PEOPLE = ("ceres", "demeter")
CONFIG = config_of(PEOPLE)
BUGS = {
    "hauls_from_anyone": "Another user's silo can be named in `origin` (POST /hauls)",
    "history_repeats": "Paging by `starting_after` repeats or skips entries (GET /silos/{id}/history)",
    "sealed_twice": "A silo that is `sealed` can be made `sealed` again (POST /silos/{id}/seal)",
}
SILO = record("*", id=STRING, name=text(40), level=INTEGER, status=choice("open", "sealed", "aired"))
ENTRY = record("*", id=STRING, tons=INTEGER, level_after=INTEGER)
HAUL = record(
    "*",
    goal=STRING | {"description": "The silo to fill."},
    origin=STRING | {"description": "The silo to empty."},
    tons=between(1, 500),
)


def build(bugs=()):
    return Granary(bugs).as_api()


class Granary(ServiceWithKeys):
    people = PEOPLE

    def __init__(self, bugs):
        super().__init__(BUGS, bugs)
        self.silos, self.owners, self.history = {}, {}, {}

    def silo(self, request, key=None, *, anyones=False):
        key = key or request.params["id"]
        return require((anyones or self.owners.get(key) == request.user) and self.silos.get(key), 404, "no such silo")

    def book(self, silo, tons):
        silo["level"] += tons
        entry = {"id": f"entry{next(self.numbers):08d}", "tons": tons, "level_after": silo["level"]}
        self.history[silo["id"]].append(entry)
        return entry

    @Operation("POST /silos", "Build a silo", 201, SILO, record("*", name=text(40)))
    def build_silo(self, request):
        key = f"silo{next(self.numbers):08d}"
        self.owners[key], self.history[key] = request.user, []
        return self.silos.setdefault(key, {"id": key, "name": request.data["name"], "level": 0, "status": "open"})

    @Operation("GET /silos/{id}", "One silo", returns=SILO)
    def read_silo(self, request):
        return self.silo(request)

    @Operation("DELETE /silos/{id}", "Pull it down. A sealed silo must be aired first.", 204)
    def pull_down(self, request):
        require(self.silo(request)["status"] != "sealed", 409, "it is sealed")
        del self.silos[request.params["id"]]

    @Operation("POST /silos/{id}/seal", "Shuts the hatch of an open silo, once. Otherwise 409.", returns=SILO)
    def seal(self, request):
        silo = self.silo(request)
        is_allowed = silo["status"] == "open" or (silo["status"] == "sealed" and "sealed_twice" in self.bugs)
        require(is_allowed, 409, "it is not open")
        silo["status"] = "sealed"
        return silo

    @Operation("POST /silos/{id}/air", "Air it", returns=SILO)
    def air(self, request):
        self.silo(request)["status"] = "aired"
        return self.silo(request)

    @Operation("POST /silos/{id}/deliveries", "Take grain in", 201, ENTRY, record("*", tons=between(1, 500)))
    def deliver(self, request):
        return self.book(self.silo(request), request.data["tons"])

    @Operation(
        "GET /silos/{id}/history",
        "What went in and out",
        returns=record("*", data=array(ENTRY)),
        query={"limit": between(1, 50), "starting_after": STRING},
    )
    def list_history(self, request):
        entries, last = self.history[self.silo(request)["id"]], request.args.get("starting_after")
        keys = [entry["id"] for entry in entries]
        require(last is None or last in keys, 400, "no such entry")
        start = keys.index(last) + ("history_repeats" not in self.bugs) if last else 0
        return {"data": entries[start : start + request.args.get("limit", 50)]}

    @Operation("POST /hauls", "Move grain. The goal may be any farmer's.", 201, ENTRY, HAUL)
    def haul(self, request):
        origin = self.silo(request, request.data["origin"] or "-", anyones="hauls_from_anyone" in self.bugs)
        goal, tons = self.silo(request, request.data["goal"] or "-", anyones=True), request.data["tons"]
        require(origin is not goal, 400, "they are the same")
        require(origin["level"] >= tons, 402, "there is too little grain")
        self.book(goal, tons)
        return self.book(origin, -tons)

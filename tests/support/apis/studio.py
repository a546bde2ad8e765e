"""A radio station: resource names, custom verbs, keys chosen in the query, patch documents and compulsory ETags.

Each station comes with its channels, a show must be retired before it can be deleted, and exports are slow.
"""

import time

from tests.support.apis.service import (
    BOOLEAN,
    INTEGER,
    STRING,
    Operation,
    Service,
    array,
    choice,
    config_of,
    record,
    require,
    text,
)

PEOPLE = ("ida",)
CONFIG = config_of(PEOPLE)

SLUG = text(30) | {"pattern": "^[a-z][a-z0-9-]*$"}
STATION = record(name=STRING, title=STRING)
SHOW = record(name=STRING, title=STRING, retired=BOOLEAN, cuts=array(record(slug=STRING)))
AIRING = record(live=BOOLEAN, cut=STRING)
PATCH = array(record("op path", op=choice("add", "remove", "replace", "test"), path=STRING, value={}))
IF_MATCH = {"If-Match": STRING}


def build(bugs=()):
    return Studio(bugs).as_api()


class Studio(Service):
    people = PEOPLE

    def __init__(self, bugs):
        super().__init__({}, bugs)
        self.stations, self.shows, self.airings, self.exports = {}, {}, {}, {}

    def error(self, status, message, name):
        return {"error": {"code": status, "message": message}}

    def station(self, request):
        return require(self.stations.get(f"stations/{request.params['station']}"), 404, "not found")

    def show(self, request):
        return require(self.shows.get(f"{self.station(request)['name']}/shows/{request.params['show']}"), 404, "none")

    def airing(self, request):
        require(request.params["channel"] in ("am-1", "fm-1"), 404, "not found")
        first = {"live": False, "cut": self.show(request)["cuts"][0]["slug"], "revision": 1}
        return self.airings.setdefault((self.show(request)["name"], request.params["channel"]), first)

    def tagged(self, row, status=200):
        return status, {k: v for k, v in row.items() if k != "revision"}, {"ETag": f'"{row["revision"]}"'}

    def changed(self, request, row, changes):
        require("If-Match" in request.args, 428, "this request must be conditional")
        require(request.args["If-Match"] == f'"{row["revision"]}"', 412, "it has changed")
        row |= changes | {"revision": row["revision"] + 1}
        return self.tagged(row)

    @Operation("POST /stations", "", 200, STATION, record("*", title=text(40)), query={"stationId": SLUG})
    def add_station(self, request):
        name = f"stations/{require(request.args.get('stationId'), 400, 'stationId is needed')}"
        require(name not in self.stations, 409, "it exists")
        return self.stations.setdefault(name, request.data | {"name": name})

    @Operation("GET /stations/{station}/channels", "", returns=record(channels=array(STATION)))
    def list_channels(self, request):
        return {"channels": [{"name": f"{self.station(request)['name']}/channels/{c}"} for c in ("am-1", "fm-1")]}

    @Operation(
        "POST /stations/{station}/shows",
        "",
        201,
        SHOW,
        record("*", slug=SLUG, title=text(40), cuts=array(record("*", slug=SLUG)) | {"minItems": 2}),
    )
    def add_show(self, request):
        name, cuts = f"{self.station(request)['name']}/shows/{request.data['slug']}", request.data["cuts"]
        require(name not in self.shows, 409, "it exists")
        require(len({cut["slug"] for cut in cuts}) == len(cuts), 400, "cuts must differ")
        self.shows[name] = {"name": name, "title": request.data["title"], "cuts": cuts, "retired": False, "revision": 1}
        return self.tagged(self.shows[name], 201)

    @Operation("POST /stations/{station}/shows/{show}:retire", "", returns=SHOW)
    def retire(self, request):
        show = self.show(request)
        show |= {"retired": True, "revision": show["revision"] + 1}
        return self.tagged(show)

    @Operation("POST /stations/{station}/shows/{show}:revive", "", returns=SHOW)
    def revive(self, request):
        require((show := self.show(request))["retired"], 400, "FAILED_PRECONDITION")
        show |= {"retired": False, "revision": show["revision"] + 1}
        return self.tagged(show)

    @Operation("GET /stations/{station}/shows/{show}/airings/{channel}", "", returns=AIRING)
    def read_airing(self, request):
        return self.tagged(self.airing(request))

    @Operation(
        "PUT /stations/{station}/shows/{show}/airings/{channel}",
        "",
        returns=AIRING,
        body=record("*", live=BOOLEAN, cut=STRING),
        headers=IF_MATCH,
    )
    def replace_airing(self, request):
        airing = self.airing(request)
        require(request.data["cut"] in [cut["slug"] for cut in self.show(request)["cuts"]], 400, "cut is unknown")
        return self.changed(request, airing, request.data)

    @Operation(
        "PUT /stations/{station}/shows/{show}/rotation",
        "",
        body=record("*", turns=array(record("*", cut=STRING, weight=INTEGER)) | {"minItems": 2}),
    )
    def rotate(self, request):
        turns, cuts = request.data["turns"], self.show(request)["cuts"]
        require([turn["cut"] for turn in turns] == [cut["slug"] for cut in cuts], 400, "each cut takes one turn")
        require(sum(turn["weight"] for turn in turns) == 1000, 400, "the weights must come to 1000")

    @Operation("GET /stations/{station}/shows/{show}", "", returns=SHOW)
    def read_show(self, request):
        return self.tagged(self.show(request))

    @Operation(
        "PATCH /stations/{station}/shows/{show}",
        "",
        returns=SHOW,
        body=PATCH,
        media="application/json-patch+json",
        headers=IF_MATCH,
    )
    def patch_show(self, request):
        show, changes = self.show(request), {}
        for edit in request.data:
            require(edit["path"] == "/title" and edit["op"] in ("add", "replace"), 422, "the patch cannot be applied")
            changes |= self.checked({"title": edit.get("value")}, record(title=text(40)))
        return self.changed(request, show, changes)

    @Operation("DELETE /stations/{station}/shows/{show}", "", 204, headers=IF_MATCH)
    def remove_show(self, request):
        require((show := self.show(request))["retired"], 409, "FAILED_PRECONDITION")
        self.changed(request, show, {})
        del self.shows[show["name"]]

    @Operation("POST /stations/{station}:export", "", 202, record(name=STRING, done=BOOLEAN))
    def export(self, request):
        self.station(request)
        self.exports[name := f"operations/{next(self.numbers)}"] = time.monotonic() + 0.1
        return {"name": name, "done": False}

    @Operation("GET /operations/{operation}", "", returns=record(name=STRING, done=BOOLEAN))
    def read_export(self, request):
        name = f"operations/{request.params['operation']}"
        return {"name": name, "done": require(self.exports.get(name), 404, "not found") < time.monotonic()}

    @Operation("POST /stations/{station}:audition", "", returns=AIRING, body=record("*", show=STRING, channel=STRING))
    def audition(self, request):
        prefix = self.station(request)["name"]
        require(request.data["show"] in self.shows and request.data["show"].startswith(prefix), 404, "not found")
        require(request.data["channel"].startswith(f"{prefix}/channels/"), 404, "not found")
        return {"live": True}

    @Operation("GET /stations/{station}", "", returns=STATION)
    def read_station(self, request):
        return self.station(request)

    @Operation("PATCH /stations/{station}", "", 200, STATION, record(title=text(40)), query={"updateMask": STRING})
    def change_station(self, request):
        station = self.station(request)
        require(request.args.get("updateMask") == "title" and request.data, 400, "updateMask must name what changes")
        station |= request.data
        return station

    @Operation("DELETE /stations/{station}", "", 204, query={"force": BOOLEAN})
    def remove_station(self, request):
        name = self.station(request)["name"]
        held = [show for show in self.shows if show.startswith(f"{name}/")]
        require(request.args.get("force") or not held, 409, "it has shows")
        for show in held:
            del self.shows[show]
        del self.stations[name]

"""A hangar: records made by writing to their own URL, merge patches, ETags, members with roles, and jobs in a header.

Traps: anyone may make a hangar although only its owner may change one, a task's key is unique only within its plane, a
job outlives its plane, and a viewer may leave.
"""

from datetime import UTC, datetime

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

PEOPLE = ("amy", "bessie")
CONFIG = config_of(PEOPLE)
HANGAR, PLANE, CHECK = "/hangars/{hangar}", "/hangars/{hangar}/planes/{plane}", "/hangars/{hangar}/checks/{check}"
BUGS = {
    "labels_replaced": f"An update with one key of `labels` drops the others (PATCH {HANGAR})",
    "planes_return": f"The plane of a deleted hangar returns in a new one with its key (DELETE {HANGAR})",
    "always_created": f"A write to a plane that exists answers 201 Created (PUT {PLANE})",
    "overwrites": f"`If-None-Match: *` for a plane that exists is accepted (PUT {PLANE})",
    "born_again": f"An update resets `createdAt` (PUT {PLANE})",
    "twin_tasks": f"Two of `tasks` with the same `key` are accepted (PUT {PLANE})",
    "never_modified": f"A plane that has changed is called not modified (GET {PLANE})",
    "dead_link": f"The next link is refused (GET {HANGAR}/planes)",
    "viewer_washes": f"A member whose `role` is `viewer` can act on a plane (POST {PLANE}/wash)",
    "no_job": f"The documented Job header is left out (POST {PLANE}/fuel)",
    "stays_member": f"A removed member can still read the hangar (DELETE {HANGAR}/members/{{username}})",
    "signed_twice": f"A repeat changes the check's `signed` again (PUT {CHECK}/signatures/{{taskKey}})",
    "signs_cancelled": f"A check that is `cancelled` can still be acted on (PUT {CHECK}/signatures/{{taskKey}})",
}
NAME = STRING | {"pattern": "^[a-z][a-z0-9]{2,30}$"}
LABELS = {"type": "object", "additionalProperties": text(30)}
TASKS = array(record("*", key=NAME, wording=text(40))) | {"minItems": 1, "maxItems": 5}
SHOWN_HANGAR = record("name", name=NAME, motto=STRING, labels=LABELS)
SHOWN_PLANE = record("*", name=NAME, model=STRING, tasks=TASKS, createdAt=STRING)
SHOWN_CHECK = record("*", id=INTEGER, plane=NAME, signed=INTEGER, status=choice("open", "passed", "cancelled"))
CONDITION = {"If-None-Match": STRING}


def build(bugs=()):
    return Hangars(bugs).as_api()


class Hangars(ServiceWithKeys):
    people = PEOPLE
    path_types = {"hangar": NAME, "plane": NAME, "taskKey": NAME, "check": INTEGER}

    def __init__(self, bugs):
        super().__init__(BUGS, bugs)
        self.hangars, self.razed, self.jobs = {}, {}, {}

    def hangar(self, request, *roles):
        hangar = require(self.hangars.get(request.params["hangar"]), 404, "no such hangar")
        role = require(hangar["members"].get(request.user), 403, "members only")
        require(not roles or role in ("owner", *roles), 403, "your role does not allow that")
        return hangar

    def plane(self, request, *roles):
        return require(self.hangar(request, *roles)["planes"].get(request.params["plane"]), 404, "no such plane")

    def check(self, request, *roles):
        return require(self.hangar(request, *roles)["checks"].get(request.params["check"]), 404, "no such check")

    def open_check(self, request):
        check = self.check(request, "mechanic")
        require(check["status"] == "open", 409, "it is over")
        return check

    @Operation(
        f"PATCH {HANGAR}",
        "Make or change a hangar",
        201,
        SHOWN_HANGAR,
        record(motto=text(40), labels=LABELS),
        media="application/merge-patch+json",
        also=[200],
    )
    def write_hangar(self, request):
        name, is_new = request.params["hangar"], request.params["hangar"] not in self.hangars
        if is_new:
            planes = self.razed.pop(name, {}) if "planes_return" in self.bugs else {}
            shown = {"name": name, "labels": {}}
            self.hangars[name] = {"shown": shown, "members": {request.user: "owner"}, "planes": planes, "checks": {}}
        shown = self.hangar(request, "owner")["shown"]
        kept = {} if "labels_replaced" in self.bugs and "labels" in request.data else shown["labels"]
        shown |= request.data | {"labels": kept | request.data.get("labels", {})}
        return 201 if is_new else 200, shown

    @Operation(f"GET {HANGAR}", "", returns=SHOWN_HANGAR)
    def read_hangar(self, request):
        return self.hangar(request)["shown"]

    @Operation(f"DELETE {HANGAR}", "", 204)
    def raze_hangar(self, request):
        self.razed[request.params["hangar"]] = self.hangar(request, "owner")["planes"]
        del self.hangars[request.params["hangar"]]

    @Operation(f"PUT {HANGAR}/members/{{username}}", "", 204, body=record("*", role=choice("mechanic", "viewer")))
    def add_member(self, request):
        members, name = self.hangar(request, "owner")["members"], request.params["username"]
        require(name in PEOPLE, 404, "no such user")
        require(name != request.user, 409, "the owner stays")
        members[name] = request.data["role"]

    @Operation(f"DELETE {HANGAR}/members/{{username}}", "", 204)
    def remove_member(self, request):
        name = request.params["username"]
        members = self.hangar(request, *([] if name == request.user else ["owner"]))["members"]
        require(members.get(name) not in (None, "owner"), 404, "no such member")
        if "stays_member" not in self.bugs:
            del members[name]

    @Operation(
        f"PUT {PLANE}",
        "Make or replace a plane. Task keys must be unique.",
        201,
        SHOWN_PLANE,
        record("*", model=text(40), tasks=TASKS),
        headers=CONDITION,
        also=[200],
    )
    def write_plane(self, request):
        planes, name = self.hangar(request, "mechanic")["planes"], request.params["plane"]
        old, keys = planes.get(name), [task["key"] for task in request.data["tasks"]]
        require(not (old and request.args.get("If-None-Match") == "*") or "overwrites" in self.bugs, 412, "it exists")
        require(len(set(keys)) == len(keys) or "twin_tasks" in self.bugs, 400, "a key is repeated")
        now = datetime.now(UTC).isoformat(timespec="seconds")
        created = old["createdAt"] if old and "born_again" not in self.bugs else now
        planes[name] = {"name": name, "createdAt": created} | request.data
        return 200 if old and "always_created" not in self.bugs else 201, planes[name]

    @Operation(f"GET {PLANE}", "", returns=SHOWN_PLANE, headers=CONDITION, also=[304])
    def read_plane(self, request):
        plane, condition = self.plane(request), request.args.get("If-None-Match")
        etag = f'"{hash(str(plane)):x}"'
        is_unmodified = condition == etag or (condition and "never_modified" in self.bugs)
        return (304, b"", {"ETag": etag}) if is_unmodified else (200, plane, {"ETag": etag})

    @Operation(
        f"GET {HANGAR}/planes",
        "",
        returns=record("value", value=array(SHOWN_PLANE), nextLink=STRING),
        query={"atMost": between(1, 50) | {"default": 20}, "skip": between(0, 999) | {"default": 0}},
    )
    def list_planes(self, request):
        planes, size = list(self.hangar(request)["planes"].values()), request.args["atMost"]
        end = request.args["skip"] + size
        link = f"{request.path}?atMost={size}&skip={'next' if 'dead_link' in self.bugs else end}"
        return {"value": planes[end - size : end]} | ({"nextLink": link} if planes[end:] else {})

    @Operation(f"DELETE {PLANE}", "", 204)
    def scrap_plane(self, request):
        del self.hangar(request)["planes"][self.plane(request, "mechanic")["name"]]

    def begin_job(self):
        key = f"job{next(self.numbers)}"
        self.jobs[key] = {"id": key, "done": True}
        return {"Job": f"/jobs/{key}"}

    @Operation(f"POST {PLANE}/wash", "", 202, required_headers=["Job"])
    def wash(self, request):
        self.plane(request, "mechanic", *(["viewer"] if "viewer_washes" in self.bugs else []))
        return 202, b"", self.begin_job()

    @Operation(f"POST {PLANE}/fuel", "", 202, required_headers=["Job"])
    def fuel(self, request):
        self.plane(request, "mechanic")
        return 202, b"", {} if "no_job" in self.bugs else self.begin_job()

    @Operation("GET /jobs/{job}", "", returns=record(id=STRING))
    def read_job(self, request):
        return require(self.jobs.get(request.params["job"]), 404, "no such job")

    @Operation(f"POST {HANGAR}/checks", "Begin a check", 201, SHOWN_CHECK, record("*", planeName=NAME))
    def begin_check(self, request):
        hangar, number = self.hangar(request, "mechanic"), next(self.numbers)
        plane = require(hangar["planes"].get(request.data["planeName"]), 400, "no such plane", "planeName")
        keys = {task["key"]: False for task in plane["tasks"]}
        check = {"id": number, "plane": plane["name"], "signed": 0, "status": "open", "keys": keys}
        return shown(hangar["checks"].setdefault(str(number), check))

    @Operation(f"GET {CHECK}", "", returns=SHOWN_CHECK)
    def read_check(self, request):
        return shown(self.check(request))

    @Operation(f"PUT {CHECK}/signatures/{{taskKey}}", "", returns=record(remark=STRING), body=record(remark=text(40)))
    def sign(self, request):
        check, key = self.check(request, "mechanic"), request.params["taskKey"]
        require(key in check["keys"], 404, "no such task")
        if not (check["status"] == "cancelled" and "signs_cancelled" in self.bugs):
            self.open_check(request)
        check["signed"] += not check["keys"][key] or "signed_twice" in self.bugs
        check["keys"][key] = True
        return request.data

    @Operation(f"POST {CHECK}/pass", "", returns=SHOWN_CHECK)
    def pass_check(self, request):
        self.open_check(request)["status"] = "passed"
        return self.read_check(request)

    @Operation(f"POST {CHECK}/cancel", "", returns=SHOWN_CHECK)
    def cancel_check(self, request):
        self.open_check(request)["status"] = "cancelled"
        return self.read_check(request)


def shown(check):
    return {name: check[name] for name in SHOWN_CHECK["properties"]}

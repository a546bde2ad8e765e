"""A fund for projects: slugs, a status that moves by PATCH, updates by POST, amounts as text, and ETags.

Traps: a project's owner sees applications to it, `entries_ever` never falls, and a name need not be unique.
"""

from tests.support.apis.service import (
    BOOLEAN,
    INTEGER,
    STRING,
    Operation,
    Service,
    array,
    between,
    choice,
    config_of,
    record,
    require,
    text,
)

BUGS = {
    "created_is_200": "A success is 200 instead of the documented 201 (POST /tags)",
    "tag_case": "A `name` that is taken in other letter case is accepted (POST /tags)",
    "tag_stays": "A deleted tag stays in a project's `tag_ids` (DELETE /tags/{id})",
    "tagged_twice": "A repeat lists the same entry in `tag_ids` again (PUT /projects/{slug}/tags/{id})",
    "slug_crash": "Crash on a repeated request (POST /projects)",
    "weeks_cross": "`review_week` above `final_week` is accepted (POST /projects)",
    "owner_is_set": "The caller can set the read-only `owner` (PUT /projects/{slug})",
    "stale_etag": "A write with an outdated `If-Match` overrides a newer one (PUT /projects/{slug})",
    "reopens": "A project that is `closed` can be made `open` (PATCH /projects/{slug})",
    "null_is_kept": "`summary` cannot be set to null (PATCH /projects/{slug})",
    "tier_resets": "`tier` is lost when only `name` is updated (PATCH /projects/{slug})",
    "sorts_each_page": "Sorting by `name` applies only within each page (GET /projects)",
    "full_page_has_more": "`has_more` is wrong about whether more follows (GET /projects)",
    "later_page_unfiltered": (
        "Entries that do not match `tier` when `starting_after` is given too are listed (GET /projects)"
    ),
    "unknown_lists_entries": "The list under an unknown slug is served (GET /projects/{slug}/entries)",
    "entry_stays_spent": "A deleted entry stays in the project's `spent` (DELETE /projects/{slug}/entries/{id})",
    "any_projects_entry": "An entry can be deleted under another project (DELETE /projects/{slug}/entries/{id})",
    "applies_twice": "A second application is accepted (POST /applications)",
    "negative_amount": "`amount` below zero is stored (POST /applications/{id})",
    "stale_version": "A write with an outdated `version` overrides a newer one (POST /applications/{id})",
}
PEOPLE = ("ida", "max")
CONFIG = config_of(PEOPLE)

STATUSES = ["draft", "open", "closed"]
AMOUNT = STRING | {"pattern": r"^[0-9]{1,6}\.[0-9]{2}$"}
SLUG = text(30) | {"pattern": "^[a-z0-9]+$"}
DETAILS = {
    "name": text(40) | {"description": "It need not be unique."},
    "summary": {"type": ["string", "null"], "maxLength": 80},
    "tier": choice("small", "large") | {"default": "small"},
}
PROJECT = record(
    slug=SLUG,
    **DETAILS,
    status=choice(*STATUSES),
    owner=STRING | {"readOnly": True},
    spent=STRING | {"description": "The sum of its entries."},
    entries_ever=INTEGER | {"description": "The number of entries ever made."},
)
MADE = record("id", id=INTEGER)
PAGING = {"limit": between(1, 100), "starting_after": STRING, "tier": choice("small", "large"), "sort": choice("name")}


def build(bugs=()):
    return Grants(bugs).as_api()


class Grants(Service):
    people = PEOPLE

    def __init__(self, bugs):
        super().__init__(BUGS, bugs)
        self.projects, self.tags, self.entries, self.applications = {}, {}, {}, {}

    def error(self, status, message, name):
        return {"message": message}

    def add(self, rows, row):
        number = next(self.numbers)
        return rows.setdefault(str(number), {"id": number} | row)

    def project(self, request):
        project = require(self.projects.get(request.params["slug"]), 404, "no such project")
        require(request.method == "GET" or project["owner"] == request.user, 403, "it is someone else's")
        return project

    def tag(self, request):
        return require(self.tags.get(request.params["id"]), 404, "no such tag")

    def application(self, request):
        found = self.applications.get(request.params["id"])
        return require(found and request.user in found["parties"] and found, 404, "no such application")

    def spend(self, project, amount):
        project["spent"] = f"{float(project['spent']) + amount:.2f}"

    @Operation("POST /tags", "Names are unique, ignoring case.", 201, MADE, record("*", name=text(30)))
    def add_tag(self, request):
        fold = str if "tag_case" in self.bugs else str.lower
        require(fold(request.data["name"]) not in [fold(tag["name"]) for tag in self.tags.values()], 409, "taken")
        return 200 if "created_is_200" in self.bugs else 201, self.add(self.tags, request.data)

    @Operation("DELETE /tags/{id}", "It also comes off every project.", 204)
    def remove_tag(self, request):
        key = self.tags.pop(str(self.tag(request)["id"]))["id"]
        for project in () if "tag_stays" in self.bugs else self.projects.values():
            project["tag_ids"] = [other for other in project["tag_ids"] if other != key]

    @Operation(
        "POST /projects",
        "`review_week` cannot be greater than `final_week`.",
        201,
        PROJECT,
        record("slug name", slug=SLUG, **DETAILS, review_week=between(1, 52), final_week=between(1, 52)),
    )
    def add_project(self, request):
        data = request.data
        require(data["slug"] not in self.projects, 500 if "slug_crash" in self.bugs else 409, "taken")
        require(data.get("review_week", 1) <= data.get("final_week", 52) or "weeks_cross" in self.bugs, 400, "weeks")
        new = {"summary": None, "tier": "small", "status": "draft", "owner": request.user, "spent": "0.00"}
        return self.projects.setdefault(data["slug"], new | {"entries_ever": 0, "tag_ids": [], "etag": 1} | data)

    @Operation("GET /projects", "All of them", returns=record(data=array(PROJECT), has_more=BOOLEAN), query=PAGING)
    def list_projects(self, request):
        args, rows = request.args, list(self.projects.values())[::-1]
        after, limit = args.get("starting_after"), args.get("limit", 10)
        by_name = (lambda rows: sorted(rows, key=lambda row: row["name"])) if "sort" in args else list
        rows = rows if "sorts_each_page" in self.bugs else by_name(rows)
        if after is not None:
            rows = rows[rows.index(require(self.projects.get(after), 400, "no such project")) + 1 :]
        if "tier" in args and not (after and "later_page_unfiltered" in self.bugs):
            rows = [row for row in rows if row["tier"] == args["tier"]]
        return {"data": by_name(rows[:limit]), "has_more": len(rows) > limit - ("full_page_has_more" in self.bugs)}

    @Operation("GET /projects/{slug}", "One project", returns=PROJECT)
    def read_project(self, request):
        project = self.project(request)
        return 200, dict(project), {"ETag": str(project["etag"])}

    @Operation(
        "PUT /projects/{slug}",
        "The slug cannot change",
        returns=PROJECT,
        body=record("slug name", slug=SLUG, name=text(40)),
        headers={"If-Match": STRING},
    )
    def replace_project(self, request):
        project = self.project(request)
        require(request.data["slug"] == project["slug"], 400, "the slug cannot change")
        is_current = request.args.get("If-Match") in (None, str(project["etag"]))
        require(is_current or "stale_etag" in self.bugs, 412, "it has changed")
        owner = request.json.get("owner") if "owner_is_set" in self.bugs else None
        project |= request.data | {"etag": project["etag"] + 1}
        return project | {"owner": owner or project["owner"]}

    @Operation(
        "PATCH /projects/{slug}",
        "Null clears a field.",
        returns=PROJECT,
        body=record(**DETAILS, status=choice(*STATUSES) | {"description": "draft -> open -> closed, never back."}),
    )
    def change_project(self, request):
        project, changes = self.project(request), request.data
        move = (project["status"], changes.get("status", project["status"]))
        is_next = STATUSES.index(move[1]) - STATUSES.index(move[0]) in (0, 1)
        require(is_next or (move == ("closed", "open") and "reopens" in self.bugs), 409, "not from this status")
        if "null_is_kept" in self.bugs:
            changes = {name: value for name, value in changes.items() if value is not None}
        project |= ({"tier": "small"} if "tier_resets" in self.bugs else {}) | changes
        return project

    @Operation("DELETE /projects/{slug}", "Remove a project", 204)
    def remove_project(self, request):
        del self.projects[self.project(request)["slug"]]

    @Operation("PUT /projects/{slug}/tags/{id}", "Tag a project", 204)
    def tag_project(self, request):
        keys, key = self.project(request)["tag_ids"], self.tag(request)["id"]
        keys += [key] if key not in keys or "tagged_twice" in self.bugs else []

    @Operation("GET /projects/{slug}/tags", "Its tags", returns=array(MADE))
    def list_tags(self, request):
        return [self.tags[str(key)] for key in dict.fromkeys(self.project(request)["tag_ids"]) if str(key) in self.tags]

    @Operation("POST /projects/{slug}/entries", "Record a cost", 201, MADE, record("*", amount=AMOUNT))
    def add_entry(self, request):
        self.spend(project := self.project(request), float(request.data["amount"]))
        project["entries_ever"] += 1
        return self.add(self.entries, request.data | {"project": project["slug"]})

    @Operation("GET /projects/{slug}/entries", "Its costs", returns=array(MADE), refusals=[404])
    def list_entries(self, request):
        is_known = request.params["slug"] in self.projects
        require(is_known or "unknown_lists_entries" in self.bugs, 404, "no such project")
        return [entry for entry in self.entries.values() if is_known and entry["project"] == request.params["slug"]]

    @Operation("DELETE /projects/{slug}/entries/{id}", "Remove a cost", 204)
    def remove_entry(self, request):
        project, entry = self.project(request), self.entries.get(request.params["id"])
        require(entry and (entry["project"] == project["slug"] or "any_projects_entry" in self.bugs), 404, "no entry")
        self.spend(
            project, -float(self.entries.pop(request.params["id"])["amount"]) * ("entry_stays_spent" not in self.bugs)
        )

    @Operation("POST /applications", "Open projects only. One per project.", 201, MADE, record("*", project=SLUG))
    def apply(self, request):
        project = self.projects.get(request.data["project"])
        require(project and project["status"] == "open", 400, "no such project")
        require(project["owner"] != request.user, 400, "it is your own")
        is_first = all(other["project"] != project["slug"] for other in self.applications.values())
        require(is_first or "applies_twice" in self.bugs, 400, "you have applied")
        parties = [request.user, project["owner"]]
        return self.add(self.applications, request.data | {"parties": parties, "amount": "1.00", "version": 1})

    @Operation("GET /applications", "Those that the caller made", returns=array(MADE))
    def list_applications(self, request):
        return [row for row in self.applications.values() if row["parties"][0] == request.user]

    @Operation("GET /applications/{id}", "One application", returns=MADE)
    def read_application(self, request):
        return self.application(request)

    @Operation(
        "POST /applications/{id}",
        "An outdated `version` is a 409.",
        returns=MADE,
        body=record("version", amount=AMOUNT, version=INTEGER),
        lax={"negative_amount": {"amount": STRING | {"pattern": r"^-?[0-9]{1,6}\.[0-9]{2}$"}}},
    )
    def change_application(self, request):
        application = self.application(request)
        require(request.data["version"] == application["version"] or "stale_version" in self.bugs, 409, "outdated")
        application |= request.data | {"version": application["version"] + 1}
        return application

    @Operation("DELETE /applications/{id}", "Withdraw it", 204)
    def withdraw(self, request):
        del self.applications[str(self.application(request)["id"])]

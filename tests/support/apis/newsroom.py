"""A newsroom: a tenant header, records known only by their links, keys with a slash, revisions and approvals.

Nobody approves their own proposal, and the shares of a page's layouts must add up.
"""

from tests.support.apis.service import (
    INTEGER,
    STRING,
    Operation,
    Service,
    array,
    between,
    config_of,
    record,
    require,
    text,
)

PEOPLE = ("ida", "max")
CONFIG = config_of(PEOPLE)

LINKED = record(_links=record(self=record(href=STRING)), headline=STRING)
PAGE = record(path=STRING, words=STRING, revision=INTEGER)
TENANT = {"X-Desk": STRING}
LAYOUTS = record("*", layouts=array(record("*", label=text(20), share=between(0, 100))) | {"minItems": 2})
EDITIONS = ("morning", "evening")


def build(bugs=()):
    return Newsroom(bugs).as_api()


class Newsroom(Service):
    people = PEOPLE
    path_types = {"path": STRING | {"pattern": "^[a-z0-9]+/[a-z0-9]+$"}, "number": INTEGER | {"minimum": 1}}

    def __init__(self, bugs):
        super().__init__({}, bugs)
        self.desks, self.pages, self.proposals = {}, {}, {}

    def error(self, status, message, name):
        return {"title": message, "status": status}

    def linked(self, rows, collection, row):
        key = f"{next(self.numbers):x}"
        return rows.setdefault(key, row | {"_links": {"self": {"href": f"/{collection}/{key}"}}})

    def desk(self, request):
        key = require(request.args.get("X-Desk"), 400, "Which desk?")
        return require(key in self.desks and key, 404, "Not found")

    def page(self, request, path=None):
        return require(self.pages.get((self.desk(request), path or request.params["path"])), 404, "Not found")

    def proposal(self, request):
        return require(self.proposals.get(request.params["key"]), 404, "Not found")

    def revised(self, page, words):
        page["history"].append(words)
        page |= {"words": words, "revision": len(page["history"])}
        return {name: page[name] for name in PAGE["properties"]}

    @Operation("POST /desks", "", 201, LINKED, record("*", headline=text(40)))
    def add_desk(self, request):
        return self.linked(self.desks, "desks", request.data)

    @Operation("GET /desks/{key}", "", returns=LINKED)
    def read_desk(self, request):
        return require(self.desks.get(request.params["key"]), 404, "Not found")

    @Operation("DELETE /desks/{key}", "", 204)
    def remove_desk(self, request):
        require(self.desks.pop(request.params["key"], None), 404, "Not found")

    @Operation("GET /editions", "", returns=array(record(code=STRING)))
    def list_editions(self, request):
        return [{"code": code} for code in EDITIONS]

    @Operation(
        "PUT /pages/{path}",
        "",
        201,
        PAGE,
        record("*", words=text(80)),
        headers=TENANT | {"If-None-Match": STRING},
        refusals=[428],
    )
    def add_page(self, request):
        key = (self.desk(request), request.params["path"])
        require("/" in key[1], 400, "A path has a section and a slug")
        require(request.args.get("If-None-Match") == "*", 428, "Precondition required")
        require(key not in self.pages, 412, "It exists")
        return self.revised(self.pages.setdefault(key, {"path": key[1], "history": []}), request.data["words"])

    @Operation("GET /pages/{path}", "", returns=PAGE, headers=TENANT)
    def read_page(self, request):
        return {name: self.page(request)[name] for name in PAGE["properties"]}

    @Operation("PATCH /pages/{path}", "", 200, PAGE, record(words=text(80)), "application/merge-patch+json", {}, TENANT)
    def change_page(self, request):
        return self.revised(page := self.page(request), request.data.get("words", page["words"]))

    @Operation("DELETE /pages/{path}", "", 204, headers=TENANT)
    def remove_page(self, request):
        del self.pages[self.desk(request), self.page(request)["path"]]

    @Operation("GET /pages/{path}/revisions/{number}", "", returns=PAGE, headers=TENANT)
    def read_revision(self, request):
        history, number = self.page(request)["history"], request.params["number"]
        require(number in map(str, range(1, len(history) + 1)), 404, "Not found")
        return {"words": history[int(number) - 1], "revision": int(number)}

    @Operation("POST /pages/{path}/revert", "", returns=PAGE, headers=TENANT)
    def revert(self, request):
        require(len((page := self.page(request))["history"]) > 1, 409, "Nothing to go back to")
        return self.revised(page, page["history"][-2])

    @Operation("PUT /pages/{path}/layouts", "The shares must add up to 100.", 200, LAYOUTS, LAYOUTS, headers=TENANT)
    def lay_out(self, request):
        self.page(request)
        require(sum(layout["share"] for layout in request.data["layouts"]) == 100, 422, "Unprocessable")
        return request.data

    @Operation("POST /pages/{path}/copy", "", 200, PAGE, record("*", source=STRING, target=STRING), headers=TENANT)
    def copy(self, request):
        require({request.data["source"], request.data["target"]} == set(EDITIONS), 422, "Unprocessable")
        return self.read_page(request)

    @Operation("POST /proposals", "", 201, LINKED, record("*", headline=text(40), page=STRING), headers=TENANT)
    def propose(self, request):
        self.page(request, request.data["page"])
        return self.linked(self.proposals, "proposals", request.data | {"by": request.user, "state": "open"})

    @Operation("GET /proposals/{key}", "", returns=LINKED)
    def read_proposal(self, request):
        return self.proposal(request)

    @Operation("POST /proposals/{key}/approve", "", returns=LINKED)
    def approve(self, request):
        require((proposal := self.proposal(request))["by"] != request.user, 422, "Unprocessable")
        proposal["state"] = "approved"
        return proposal

    @Operation("POST /proposals/{key}/publish", "", returns=LINKED)
    def publish(self, request):
        require((proposal := self.proposal(request))["state"] == "approved", 409, "Conflict")
        proposal["state"] = "published"
        return proposal

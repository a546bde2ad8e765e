"""A wiki: OpenAPI 3.1, an API key, slugs chosen by the client, create by PUT, cursors and `result` envelopes."""

from base64 import urlsafe_b64encode
from collections import Counter

from tests.support.apis.service import (
    BOOLEAN,
    INTEGER,
    STRING,
    Operation,
    RefusedError,
    Service,
    array,
    between,
    choice,
    record,
    require,
    text,
)

PAGES = "/spaces/{space}/pages"
PAGE = PAGES + "/{slug}"
DRAFTS = "/users/{username}/drafts"

BUGS = {
    "duplicate_space_race": "POST /spaces",
    "member_deletes_space": "DELETE /spaces/{space}",
    "long_title_accepted": f"PUT {PAGE}",
    "refused_patch_saves_title": f"PATCH {PAGE}",
    "stranger_edits_page": f"PATCH {PAGE}",
    "plain_format_crashes": f"GET {PAGE}",
    "deleted_page_still_listed": f"GET {PAGES}",
    "cursor_skips_one": f"GET {PAGES}",
    "descending_sort_ignored": f"GET {PAGES}",
    "second_filter_ignored": f"GET {PAGES}",
    "link_block_crashes": f"POST {PAGE}/blocks",
    "lost_applause_race": f"POST {PAGE}/applause",
    "stranger_lists_drafts": f"GET {DRAFTS}",
    "pinned_is_text": f"GET {DRAFTS}/{{draftId}}",
    "stranger_deletes_draft": f"DELETE {DRAFTS}/{{draftId}}",
}

KEYS = {"wk-test-ines-0001": "ines", "wk-test-jun-00002": "jun", "wk-test-keeper-03": "keeper"}
CONFIG = "\n".join(
    f'[actors.{name}]\nrole = "{"admin" if name == "keeper" else "user"}"\n'
    f'auth = {{ type = "header", name = "X-Api-Key", value = "{key}" }}\n'
    for key, name in KEYS.items()
)


def result(schema):
    return record("*", result=schema)


def listing(schema):
    return record("*", result=array(schema), next_cursor={"type": ["string", "null"]})


SLUG = text(40, 2) | {"pattern": "^[a-z0-9][a-z0-9-]*$"}
KIND, LANGUAGE = choice("article", "howto", "policy"), choice("en", "de", "fr")
CONTENT = {"title": text(80), "body": text(5000, 0), "kind": KIND, "language": LANGUAGE}
SPACE = record("*", key=SLUG, name=text(60))
ARTICLE = record(
    "*",
    slug=STRING,
    space=STRING,
    author=STRING,
    revision=INTEGER,
    applause=INTEGER,
    views=INTEGER,
    title=STRING,
    body=STRING,
    kind=KIND,
    language=LANGUAGE,
)
NEW_BLOCK = {
    "oneOf": [
        record("*", type={"const": "quote"}, quote=text(300)),
        record("*", type={"const": "link"}, href=text(300) | {"format": "uri"}),
    ]
}
BLOCK = record("uid type", uid=STRING, type=STRING, quote=STRING, href=STRING)
DRAFT = record("*", uid=STRING, owner=STRING, heading=STRING, text=STRING, pinned=BOOLEAN)
PAGING = {"cursor": STRING, "limit": between(1, 100) | {"default": 25}}
TRACE = "Traceback (most recent call last):\n  File \"/srv/wiki/blocks.py\", line 41, in add\nKeyError: 'quote'"


def build(bugs=()):
    return Wiki(bugs).as_api()


def cursor_of(row):
    return urlsafe_b64encode((row.get("uid") or row.get("slug") or row["key"]).encode()).decode().rstrip("=")


class Wiki(Service):
    path_types = {"space": SLUG, "slug": SLUG, "username": STRING | {"description": "The caller's own user name."}}
    admin = "keeper"

    def __init__(self, bugs):
        super().__init__(BUGS, bugs)
        self.views, self.blocks = Counter(), {}
        self.spaces = {"handbook": {"key": "handbook", "name": "Handbook"}}
        self.pages = {
            f"handbook/{slug}": self.blank("handbook", slug, author) | {"title": title, "revision": 1}
            for slug, title, author in [
                ("start", "Welcome", "keeper"),
                ("ios", "iOS set-up", "ines"),
                ("leave", "Leave", "jun"),
            ]
        }
        self.drafts = {"d1": {"uid": "d1", "owner": "ines", "heading": "Ideas", "text": "None yet", "pinned": True}}
        self.tables = {"spaces": self.spaces, "pages": self.pages, "drafts": self.drafts}

    def describe(self):
        about = "Members read every page; only its author changes one. Drafts are private."
        error = record("*", error=record("message", message=STRING, field={"type": ["string", "null"]}))
        paths = self.paths(error)
        replaced = paths[PAGE]["put"]["responses"]
        replaced["200"] = replaced["201"]
        del paths["/spaces"]["get"]["security"]  # trap: public on purpose, though the description does not say so
        return {
            "openapi": "3.1.0",
            "info": {"title": "Wiki", "version": "1", "description": about},
            "components": {"securitySchemes": {"key": {"type": "apiKey", "in": "header", "name": "X-Api-Key"}}},
            "security": [{"key": []}],
            "paths": paths,
        }

    def error(self, status, message, name):
        return {"error": {"message": message, "field": name}}

    def wrap(self, body):
        return {"result": body}

    def authenticate(self, request):
        return KEYS.get(request.headers.get("x-api-key"))

    def blank(self, space, slug, author):
        content = {"body": "", "kind": "article", "language": "en"}
        return content | {
            "space": space,
            "slug": slug,
            "author": author,
            "revision": 0,
            "applause": 0,
            "deleted": False,
        }

    def shown(self, page):
        fields = {name: value for name, value in page.items() if name != "deleted"}
        return fields | {"views": self.views[self.address(page)]}

    def address(self, names):
        return f"{names['space']}/{names['slug']}"

    def space(self, request):
        return require(self.spaces.get(request.params["space"]), 404, "no such space")

    def page(self, request, to_change=False, deleted_too=False):
        page = self.pages.get(self.address(request.params))
        require(page and (deleted_too or not page["deleted"]), 404, "no such page")
        require(not to_change or request.user in (page["author"], self.admin), 403, "only the author may do this")
        return page

    def drafts_of(self, request, unguarded=False):
        name = request.params["username"]
        require(name in KEYS.values(), 404, "no such user")
        require(unguarded or request.user in (name, self.admin), 403, "drafts are private")
        return {uid: draft for uid, draft in self.drafts.items() if draft["owner"] == name}

    def after_cursor(self, request, rows, skip=0):
        if cursor := request.args.get("cursor"):
            cursors = [cursor_of(row) for row in rows]
            require(cursor in cursors, 400, "unknown cursor", "cursor")
            rows = rows[cursors.index(cursor) + 1 + skip :]
        limit = request.args["limit"]
        return 200, {"result": rows[:limit], "next_cursor": cursor_of(rows[limit - 1]) if rows[limit:] else None}

    @Operation("GET /whoami", "The key's owner", returns=result(record("*", username=STRING)))
    def whoami(self, request):
        return {"username": request.user}

    @Operation("GET /spaces", "The directory of spaces", returns=listing(SPACE), query=PAGING, access="public")
    def list_spaces(self, request):
        return self.after_cursor(request, list(self.spaces.values()))

    @Operation("POST /spaces", "Create a space. Needs the admin role.", 201, result(SPACE), SPACE, access="admin")
    def create_space(self, request):
        require(request.data["key"] not in self.spaces, 409, "the key is taken", "key")
        self.race_window("duplicate_space_race")
        self.spaces[request.data["key"]] = request.data
        return request.data

    @Operation("GET /spaces/{space}", "One space", returns=result(SPACE))
    def read_space(self, request):
        return self.space(request)

    @Operation("DELETE /spaces/{space}", "Delete a space and its pages. Needs the admin role.", 204)
    def delete_space(self, request):
        require(request.user == self.admin or "member_deletes_space" in self.bugs, 403, "not available")
        key = self.spaces.pop(self.space(request)["key"])["key"]
        for address in [address for address, page in self.pages.items() if page["space"] == key]:
            del self.pages[address]
            self.blocks.pop(address, None)

    @Operation(
        f"GET {PAGES}",
        "Pages of a space",
        returns=listing(ARTICLE),
        query=PAGING
        | {
            "kind": KIND,
            "language": LANGUAGE,
            "q": STRING,
            "sort": choice("title", "-title"),
            "include_deleted": BOOLEAN,
        },
    )
    def list_pages(self, request):
        key, args = self.space(request)["key"], request.args
        widened = args.get("include_deleted") or "deleted_page_still_listed" in self.bugs  # trap: a flag that widens
        rows = [self.shown(p) for p in self.pages.values() if p["space"] == key and (widened or not p["deleted"])]
        filters = [name for name in ("kind", "language") if name in args]
        for name in filters[:1] if "second_filter_ignored" in self.bugs else filters:
            rows = [row for row in rows if row[name] == args[name]]
        words = args.get("q", "").casefold()  # trap: a case-blind search in two fields
        rows = [row for row in rows if words in f"{row['title']} {row['body']}".casefold()]
        if "sort" in args:  # trap: case-blind sorting
            descending = args["sort"] == "-title" and "descending_sort_ignored" not in self.bugs
            rows.sort(key=lambda row: row["title"].casefold(), reverse=descending)
        return self.after_cursor(request, rows, skip="cursor_skips_one" in self.bugs)

    @Operation(
        f"PUT {PAGE}",
        "Create or replace a page",
        201,
        result(ARTICLE),
        record("title", **CONTENT),
        lax={"long_title_accepted": {"title": text(81)}},
    )
    def put_page(self, request):  # trap: an upsert, with a revision counter
        key, address = self.space(request)["key"], self.address(request.params)
        slug = self.checked(request.params, record(slug=SLUG))["slug"]
        page = self.blank(key, slug, request.user)
        old = address in self.pages and self.page(request, to_change=True, deleted_too=True)
        if old:
            page |= {name: old[name] for name in ("author", "revision", "applause")}
        self.pages[address] = page | request.data | {"revision": page["revision"] + 1}
        return 200 if old and not old["deleted"] else 201, self.wrap(self.shown(self.pages[address]))

    @Operation(
        f"GET {PAGE}",
        "Read a page",
        returns=result(ARTICLE),
        headers={"X-Body-Format": choice("source", "html", "plain")},
    )
    def read_page(self, request):  # trap: every member may read it
        page, wanted = self.page(request), request.args.get("X-Body-Format", "source")
        forms = {"source": page["body"], "html": f"<p>{page['body']}</p>"}
        if "plain_format_crashes" not in self.bugs:
            forms["plain"] = page["body"].replace("*", "")
        self.views[self.address(page)] += 1  # trap: a view counter
        return self.shown(page) | {"body": forms[wanted]}

    @Operation(
        f"PATCH {PAGE}",
        "Edit a page",
        200,
        result(ARTICLE),
        record(**CONTENT),
        lax={"refused_patch_saves_title": {"body": {}, "kind": {}, "language": {}}},
    )
    def edit_page(self, request):
        page = self.page(request, to_change="stranger_edits_page" not in self.bugs)
        if "refused_patch_saves_title" in self.bugs:
            page["title"] = request.data.get("title", page["title"])
        page |= self.checked(request.data, record(**CONTENT)) | {"revision": page["revision"] + 1}
        return self.shown(page)

    @Operation(f"DELETE {PAGE}", "Move a page to the bin", 204)
    def delete_page(self, request):  # traps: a soft delete, and an idempotent one
        self.page(request, to_change=True, deleted_too=True)["deleted"] = True

    @Operation(f"POST {PAGE}/restore", "Take a page out of the bin", returns=result(ARTICLE))
    def restore_page(self, request):
        page = self.page(request, to_change=True, deleted_too=True)
        require(page["deleted"], 409, "the page is not deleted")
        page["deleted"] = False
        return self.shown(page)

    @Operation(f"POST {PAGE}/applause", "Applaud a page, as often as you like", returns=result(ARTICLE))
    def applaud(self, request):  # trap: meant to be repeated, and by anyone
        page = self.page(request)
        before = page["applause"]
        self.race_window("lost_applause_race")
        page["applause"] = before + 1
        return self.shown(page)

    @Operation(f"POST {PAGE}/blocks", "Append a block", 201, result(BLOCK), NEW_BLOCK)
    def add_block(self, request):
        page = self.page(request, to_change=True)
        if request.data["type"] == "link" and "link_block_crashes" in self.bugs:
            raise RefusedError(500, TRACE, None)
        name = "href" if request.data["type"] == "link" else "quote"
        block = {"uid": f"b{next(self.numbers)}", "type": request.data["type"], name: request.data[name]}
        self.blocks.setdefault(self.address(page), []).append(block)
        return block

    @Operation(f"GET {PAGE}/blocks", "A page's blocks", returns=listing(BLOCK), query=PAGING)
    def list_blocks(self, request):
        return self.after_cursor(request, self.blocks.get(self.address(self.page(request)), []))

    @Operation(f"GET {DRAFTS}", "My drafts", returns=listing(DRAFT), query=PAGING)
    def list_drafts(self, request):
        return self.after_cursor(request, list(self.drafts_of(request, "stranger_lists_drafts" in self.bugs).values()))

    @Operation(f"POST {DRAFTS}", "Save a draft", 201, result(DRAFT), record("text", text=text(2000), pinned=BOOLEAN))
    def save_draft(self, request):
        self.drafts_of(request)
        heading = request.json.get("heading")  # trap: required, but the description forgets it
        require(isinstance(heading, str) and heading, 400, "heading is required and must be a string", "heading")
        draft = {"uid": f"d{next(self.numbers)}", "owner": request.params["username"], "heading": heading}
        return self.drafts.setdefault(draft["uid"], draft | {"pinned": False} | request.data)

    @Operation(f"GET {DRAFTS}/{{draftId}}", "One draft", returns=result(DRAFT))
    def read_draft(self, request):
        draft = require(self.drafts_of(request).get(request.params["draftId"]), 404, "no such draft")
        return draft | ({"pinned": str(draft["pinned"])} if "pinned_is_text" in self.bugs else {})

    @Operation(f"DELETE {DRAFTS}/{{draftId}}", "Discard a draft", 204)
    def discard_draft(self, request):  # trap: a stranger gets 204 too, and nothing is deleted
        draft = self.drafts_of(request, unguarded=True).get(request.params["draftId"])
        if draft and (request.user in (draft["owner"], self.admin) or "stranger_deletes_draft" in self.bugs):
            del self.drafts[draft["uid"]]

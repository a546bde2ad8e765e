"""An observatory: keys are slugs, an update needs an ETag, settings nest, and paging has its own words.

Traps: a pass is shared by its token, a new code can be asked for only once a minute, a target takes either a name or
coordinates, a key is shown only once, a withdrawn booking answers 200 again, and deposits are shown with a sign.
"""

from tests.support.apis.service import (
    BOOLEAN,
    DATE,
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

PEOPLE = ("vera", "edwin")
CONFIG = config_of(PEOPLE)
BUGS = {
    "cooling_stays_on": "`cooled` cannot be set to false (PATCH /domes/{slug})",
    "optics_are_replaced": "`aperture` is lost when only `cooled` is updated (PATCH /domes/{slug})",
    "slug_unanchored": "`slug` against its pattern is stored (POST /domes)",
    "shuttered_is_booked": "A dome that is `shuttered` can be given a booking (POST /domes/{slug}/bookings)",
    "guided_needs_no_star": (
        "A request without `star` when `mode` is 'guided' is accepted (POST /domes/{slug}/bookings)"
    ),
    "nights_run_backwards": "Entries that do not match `night_from` are listed (GET /domes/{slug}/bookings)",
    "skips_one": "Paging by `past` repeats or skips entries (GET /domes)",
    "log_shows_all": "A private dome's `title` shows to another user (GET /logbook)",
}
SLUG = STRING | {"pattern": "^[a-z0-9]{3,30}$"}
OPTICS = record(aperture=between(1, 900), cooled=BOOLEAN)
DOME = record("slug title shuttered", slug=SLUG, title=text(40), optics=OPTICS, shuttered=BOOLEAN)
TARGET = {"anyOf": [record("*", name=text(20)), record("*", ra=between(0, 359), dec=between(-90, 90))]}
BOOKED = {
    "night": DATE,
    "mode": choice("free", "guided"),
    "star": text(20),
    "target": TARGET,
    "deposit": between(1, 99),
}
BOOKING = record("id night phase", id=INTEGER, phase=choice("wanted", "granted", "withdrawn"), night=DATE)
PASS = record("*", token=STRING, holder=STRING)
VERSION = {"If-Match": STRING}


def build(bugs=()):
    return Observatory(bugs).as_api()


class Observatory(ServiceWithKeys):
    people = PEOPLE
    path_types = {"slug": SLUG, "id": INTEGER}

    def __init__(self, bugs):
        super().__init__(BUGS, bugs)
        self.domes, self.bookings, self.passes, self.coded = {}, {}, {}, set()
        self.owners, self.versions = {}, {}

    def dome(self, request):
        slug = request.params["slug"]
        return require(self.owners.get(slug) == request.user and self.domes.get(slug), 404, "no such dome")

    def versioned(self, dome, status=200):
        return status, dome, {"ETag": f'"{self.versions[dome["slug"]]}"'}

    def booking(self, request):
        slug, booking = self.dome(request)["slug"], self.bookings.get(request.params["id"])
        return require(booking and booking["dome"] == slug and booking, 404, "no such booking")

    @Operation(
        "POST /domes",
        "Build a dome",
        201,
        DOME,
        record("slug title", slug=SLUG, title=text(40), optics=OPTICS),
        lax={"slug_unanchored": {"slug": STRING | {"pattern": "^[a-z0-9]{3,30}", "maxLength": 30}}},
    )
    def build_dome(self, request):
        slug = request.data["slug"]
        require(slug not in self.domes, 409, "the slug is taken")
        optics = {"aperture": 100, "cooled": False} | request.data.get("optics", {})
        self.domes[slug] = request.data | {"optics": optics, "shuttered": False}
        self.owners[slug], self.versions[slug] = request.user, next(self.numbers)
        return self.versioned(self.domes[slug], 201)

    @Operation(
        "GET /domes",
        "Your domes",
        returns=record("*", found=array(DOME), howMany=INTEGER),
        query={"atMost": between(1, 50), "past": between(0, 999)},
    )
    def list_domes(self, request):
        own = [dome for slug, dome in self.domes.items() if self.owners[slug] == request.user]
        past = request.args.get("past", 0)
        start = past + (past > 1 and "skips_one" in self.bugs)
        return {"found": own[start : start + request.args.get("atMost", 50)], "howMany": len(own)}

    @Operation("GET /domes/{slug}", "One dome", returns=DOME)
    def read_dome(self, request):
        return self.versioned(self.dome(request))

    @Operation(
        "PATCH /domes/{slug}",
        "Change a dome. Optics are merged.",
        200,
        DOME,
        record(title=text(40), optics=OPTICS),
        headers=VERSION,
    )
    def change_dome(self, request):
        dome = self.dome(request)
        require("If-Match" in request.args, 428, "If-Match is required")
        require(request.args["If-Match"] == self.versioned(dome)[2]["ETag"], 412, "it has changed")
        optics = request.data.get("optics", {})
        if "cooling_stays_on" in self.bugs:
            optics = {name: value for name, value in optics.items() if value}
        kept = {"aperture": 100} if "optics_are_replaced" in self.bugs and optics else {}
        dome |= request.data | {"optics": dome["optics"] | kept | optics}
        self.versions[dome["slug"]] = next(self.numbers)
        return self.versioned(dome)

    @Operation("DELETE /domes/{slug}", "Pull a dome down, with its bookings", 204)
    def pull_down(self, request):
        slug = self.domes.pop(self.dome(request)["slug"])["slug"]
        self.bookings = {key: booking for key, booking in self.bookings.items() if booking["dome"] != slug}

    @Operation("POST /domes/{slug}/shutter", "Close it for the season", returns=DOME)
    def shutter(self, request):
        self.dome(request)["shuttered"] = True
        return self.dome(request)

    @Operation("POST /domes/{slug}/rekey", "A new door key, which is shown only once", returns=record(door=STRING))
    def rekey(self, request):
        return {"door": f"{self.dome(request)['slug']}-{next(self.numbers)}"}

    @Operation("POST /domes/{slug}/code", "Send the caretaker a code", 204, refusals=[429])
    def send_code(self, request):
        slug = self.dome(request)["slug"]
        if slug in self.coded:
            return 429, {"trouble": "one a minute"}, {"Retry-After": "60"}
        return self.coded.add(slug)

    @Operation(
        "POST /domes/{slug}/bookings",
        "Book a night. A shuttered dome gives 409. A `guided` night needs a `star`.",
        201,
        BOOKING,
        record("night target deposit", **BOOKED),
    )
    def book(self, request):
        dome, data = self.dome(request), request.data
        require(not dome["shuttered"] or "shuttered_is_booked" in self.bugs, 409, "it is shuttered")
        has_star = data.get("mode") != "guided" or "star" in data
        require(has_star or "guided_needs_no_star" in self.bugs, 400, "a star is needed")
        number = next(self.numbers)
        booking = data | {"id": number, "dome": dome["slug"], "phase": "wanted", "deposit": -data["deposit"]}
        return self.bookings.setdefault(str(number), booking)

    @Operation("GET /domes/{slug}/bookings", "Its bookings", returns=array(BOOKING), query={"night_from": DATE})
    def list_bookings(self, request):
        slug, first = self.dome(request)["slug"], request.args.get("night_from")
        rows = [booking for booking in self.bookings.values() if booking["dome"] == slug]
        is_backwards = "nights_run_backwards" in self.bugs
        return [row for row in rows if not first or (row["night"] <= first if is_backwards else row["night"] >= first)]

    @Operation("GET /domes/{slug}/bookings/{id}", "One booking", returns=BOOKING)
    def read_booking(self, request):
        return self.booking(request)

    @Operation("POST /domes/{slug}/bookings/{id}/grant", "Grants a wanted booking.", returns=BOOKING)
    def grant(self, request):
        booking = self.booking(request)
        require(booking["phase"] == "wanted", 409, "it is not wanted")
        booking["phase"] = "granted"
        return booking

    @Operation("POST /domes/{slug}/bookings/{id}/withdraw", "Withdraw it", returns=BOOKING)
    def withdraw(self, request):
        self.booking(request)["phase"] = "withdrawn"
        return self.booking(request)

    @Operation("GET /logbook", "What has been built for you, as text")
    def logbook(self, request):
        shown = [
            d for slug, d in self.domes.items() if self.owners[slug] == request.user or "log_shows_all" in self.bugs
        ]
        return 200, "\n".join(dome["title"] for dome in shown).encode(), {"Content-Type": "text/plain"}

    @Operation("POST /passes", "Issue a visitor's pass", 201, PASS, record("*", holder=text(40)))
    def issue_pass(self, request):
        token = f"pass{next(self.numbers) * 7919:012d}"
        return self.passes.setdefault(token, request.data | {"token": token})

    @Operation("GET /passes/{token}", "Show a pass", returns=PASS)
    def read_pass(self, request):
        return require(self.passes.get(request.params["token"]), 404, "no such pass")

    @Operation("DELETE /passes/{token}", "Hand a pass in", 204)
    def hand_in(self, request):
        self.passes.pop(self.read_pass(request)["token"])

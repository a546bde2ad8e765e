"""A clinic: Swagger 2.0, a cookie login, bare arrays, ids under other names, and 404 for what is forbidden."""

import secrets
from http.cookies import CookieError, SimpleCookie

from tests.support.apis.service import (
    DATE,
    EMAIL,
    FORM,
    INTEGER,
    MULTIPART,
    STRING,
    Operation,
    Service,
    array,
    choice,
    record,
    require,
    text,
)
from tests.support.servers import DROP

BUGS = {
    "bad_email_on_update": "PATCH /patients/{patientNo}",
    "patch_resets_blood_group": "PATCH /patients/{patientNo}",
    "seats_above_prose_limit": "POST /slots",
    "missing_doctor_crashes": "POST /slots",
    "null_reason_crashes": "POST /visits",
    "overbooking_race": "POST /visits",
    "unknown_visit_drops_connection": "GET /visits/{ref}",
    "password_hash_shown": "GET /me",
    "pages_overlap": "GET /patients",
    "status_filter_ignored": "GET /visits",
    "stranger_reads_patient": "GET /patients/{patientNo}",
    "scan_under_wrong_patient": "GET /patients/{patientNo}/scans/{scanNo}",
    "anyone_adds_doctors": "POST /doctors",
    "closing_twice_bills_twice": "POST /visits/{ref}/close",
    "stranger_cancels_visit": "POST /visits/{ref}/cancel",
}

PASSWORDS = {"nora": "nora-test-pass", "omar": "omar-test-pass", "chief": "chief-test-pass"}
CONFIG = "\n".join(
    f'[actors.{name}]\nrole = "{"admin" if name == "chief" else "user"}"\n'
    f'auth = {{ type = "login", path = "/session", form = {{ login = "{name}", password = "{password}" }} }}\n'
    for name, password in PASSWORDS.items()
)

FEE = 40
BLOOD, STATUS = choice("A", "B", "AB", "O", "unknown"), choice("booked", "arrived", "closed", "cancelled")
PERSON = {"fullName": text(60), "email": EMAIL, "born": DATE, "bloodGroup": BLOOD}
PATIENT = record("*", patientNo=INTEGER, registeredBy=STRING, **PERSON)
DOCTOR = record("*", code=STRING, name=STRING, specialty=STRING)
SLOT = record("*", slotNo=INTEGER, doctorCode=STRING, day=DATE, seats=INTEGER, seatsLeft=INTEGER)
SCAN = record("*", scanNo=INTEGER, patientNo=INTEGER, caption=STRING, length=INTEGER)
VISIT = record(
    "*",
    ref=STRING,
    patientNo=INTEGER,
    slotNo=INTEGER,
    reason=STRING,
    status=STATUS,
    billed=INTEGER,
    registeredBy=STRING,
)
PAGING = {
    "page": INTEGER | {"minimum": 0, "default": 0},
    "size": INTEGER | {"minimum": 1, "default": 20, "description": "Larger sizes are cut to 50."},
}


def build(bugs=()):
    return Clinic(bugs).as_api()


class Clinic(Service):
    description_path = "/swagger.json"
    forbidden_status = 404
    path_types = {"patientNo": INTEGER, "scanNo": INTEGER, "slotNo": INTEGER}
    admin = "chief"

    def __init__(self, bugs):
        super().__init__(BUGS, bugs)
        self.sessions, self.scans, self.visits = {}, {}, {}
        self.doctors = {
            f"D{n}": {"code": f"D{n}", "name": name, "specialty": "general"}
            for n, name in enumerate(["Zeller", "de Vries", "Abara"], 1)
        }
        self.slots = {"1": {"slotNo": 1, "doctorCode": "D1", "day": "2031-03-04", "seats": 3, "seatsLeft": 3}}
        person = {"born": "1980-05-06", "bloodGroup": "O"}
        self.patients = {
            str(n): {"patientNo": n, "fullName": f"Patient {n}", "email": f"p{n}@example.org", "registeredBy": user}
            | person
            for n, user in enumerate(["nora", "omar", "chief"], 1)
        }
        self.tables = {"doctors": self.doctors, "slots": self.slots, "patients": self.patients}

    def describe(self):
        about = "Sign in at /session. Staff see only the patients and visits that they registered."
        return {
            "swagger": "2.0",
            "info": {"title": "Clinic", "version": "1", "description": about},
            "produces": ["application/json"],
            "securityDefinitions": {"session": {"type": "apiKey", "in": "header", "name": "Cookie"}},
            "security": [{"session": []}],
            "paths": self.paths(record("*", message=STRING), swagger=True),
        }

    def error(self, status, message, name):
        return {"message": message}

    def authenticate(self, request):
        try:
            cookie = SimpleCookie(request.headers.get("cookie", "")).get("sid")
        except CookieError:
            return None
        return cookie and self.sessions.get(cookie.value)

    def sees(self, request, row):
        return request.user in (row["registeredBy"], self.admin)

    def patient(self, request, number=None, unguarded=False):
        row = self.patients.get(str(request.params.get("patientNo", number)))
        require(row and (unguarded or self.sees(request, row)), 404, "no such patient")
        return row

    def visit(self, request, unguarded=False):
        row = self.visits.get(request.params["ref"])
        require(row and (unguarded or self.sees(request, row)), 404, "no such visit")
        return row

    def has_open_visit(self, name, numbers):
        return any(v[name] in numbers and v["status"] in ("booked", "arrived") for v in self.visits.values())

    def page(self, request, rows, overlap=False):
        size = min(request.args["size"], 50)  # trap: a clamped limit
        start = max(request.args["page"] * size - overlap, 0)
        return rows[start : start + size]

    def person(self, request):
        data = request.data
        if "fullName" in data:  # trap: trimming
            data["fullName"] = require(data["fullName"].strip(), 400, "fullName must not be blank")
        if "email" in data:  # trap: case folding
            data["email"] = data["email"].lower()
        return data

    @Operation(
        "POST /session", "Sign in", 204, body=record("*", login=STRING, password=STRING), media=FORM, access="public"
    )
    def sign_in(self, request):
        require(PASSWORDS.get(request.data["login"]) == request.data["password"], 401, "wrong login or password")
        session = secrets.token_hex(16)
        self.sessions[session] = request.data["login"]
        return 204, b"", {"Set-Cookie": f"sid={session}; Path=/; HttpOnly"}

    @Operation("GET /me", "Who is signed in", returns=record("*", login=STRING))
    def me(self, request):  # trap: answers everyone, each with their own record
        leak = {"passwordHash": "$2b$12$" + "N9qo8uLOic" * 5 + "abc"} if "password_hash_shown" in self.bugs else {}
        return {"login": request.user} | leak

    @Operation(
        "GET /doctors", "Doctors", returns=array(DOCTOR), query={"sort": choice("name")} | PAGING, access="public"
    )
    def list_doctors(self, request):  # trap: public on purpose
        rows = list(self.doctors.values())
        if "sort" in request.args:  # trap: case-blind sorting
            rows.sort(key=lambda row: row["name"].casefold())
        return self.page(request, rows)

    @Operation(
        "POST /doctors",
        "Add a doctor (administrators only)",
        201,
        DOCTOR,
        record("*", name=text(40), specialty=choice("general", "skin", "heart")),
    )
    def add_doctor(self, request):
        require(request.user == self.admin or "anyone_adds_doctors" in self.bugs, 404, "not available")
        code = f"D{next(self.numbers)}"
        return self.doctors.setdefault(code, {"code": code} | request.data)

    @Operation("DELETE /doctors/{code}", "Remove a doctor and their slots (administrators only)", 204, access="admin")
    def remove_doctor(self, request):
        code = request.params["code"]
        numbers = [slot["slotNo"] for slot in self.slots.values() if slot["doctorCode"] == code]
        require(not self.has_open_visit("slotNo", numbers), 409, "the doctor has open visits")
        self.doctors.pop(code, None)  # trap: an idempotent DELETE
        for number in numbers:
            del self.slots[str(number)]

    @Operation(
        "POST /slots",
        "Open a slot in the calendar that all staff share",
        201,
        SLOT,
        record("*", doctorCode=STRING, day=DATE, seats=INTEGER | {"description": "Between 1 and 6."}),
    )
    def open_slot(self, request):
        seats, most = request.data["seats"], 7 if "seats_above_prose_limit" in self.bugs else 6
        require(1 <= seats <= most, 400, "seats must be between 1 and 6")
        if "missing_doctor_crashes" not in self.bugs:
            require(request.data["doctorCode"] in self.doctors, 404, "no such doctor")
        code, number = self.doctors[request.data["doctorCode"]]["code"], next(self.numbers)
        slot = request.data | {"slotNo": number, "doctorCode": code, "seatsLeft": seats}
        return self.slots.setdefault(str(number), slot)

    @Operation("GET /slots/{slotNo}", "One slot", returns=SLOT)
    def read_slot(self, request):  # trap: a shared catalogue
        return require(self.slots.get(request.params["slotNo"]), 404, "no such slot")

    @Operation("GET /patients", "My patients", returns=array(PATIENT), query={"bloodGroup": BLOOD} | PAGING)
    def list_patients(self, request):
        group = request.args.get("bloodGroup")
        rows = [row for row in self.patients.values() if self.sees(request, row) and group in (None, row["bloodGroup"])]
        return self.page(request, rows, "pages_overlap" in self.bugs)

    @Operation(
        "POST /patients",
        "Register a patient",
        201,
        body=record("fullName email born", **PERSON),
        response_headers={"Location": STRING},
    )
    def register_patient(self, request):
        row = {"bloodGroup": "unknown", "registeredBy": request.user} | self.person(request)
        number = next(self.numbers)
        self.patients[str(number)] = row | {"patientNo": number}
        return 201, b"", {"Location": f"/patients/{number}"}

    @Operation("GET /patients/{patientNo}", "One patient", returns=PATIENT)
    def read_patient(self, request):
        return self.patient(request, unguarded="stranger_reads_patient" in self.bugs)

    @Operation(
        "PATCH /patients/{patientNo}",
        "Change some details",
        200,
        PATIENT,
        record(**PERSON),
        lax={"bad_email_on_update": {"email": text(120)}},
    )
    def change_patient(self, request):
        row = self.patient(request)
        row |= ({"bloodGroup": "unknown"} if "patch_resets_blood_group" in self.bugs else {}) | self.person(request)
        return row

    @Operation("DELETE /patients/{patientNo}", "Remove a patient; finished visits stay on record", 204)
    def remove_patient(self, request):  # trap: history is kept
        number = self.patient(request)["patientNo"]
        require(not self.has_open_visit("patientNo", [number]), 409, "the patient has open visits")
        del self.patients[str(number)]
        self.scans = {key: scan for key, scan in self.scans.items() if scan["patientNo"] != number}

    @Operation(
        "POST /patients/{patientNo}/scans",
        "Upload a scan",
        201,
        SCAN,
        record("file", file=STRING | {"format": "binary"}, caption=text(80, 0)),
        MULTIPART,
    )
    def upload_scan(self, request):
        scan = {"scanNo": next(self.numbers), "patientNo": self.patient(request)["patientNo"]}
        scan |= {"caption": request.data.get("caption", ""), "length": len(request.data["file"])}
        return self.scans.setdefault(str(scan["scanNo"]), scan)

    @Operation("GET /patients/{patientNo}/scans/{scanNo}", "One scan", returns=SCAN)
    def read_scan(self, request):
        number, scan = self.patient(request)["patientNo"], self.scans.get(request.params["scanNo"])
        require(scan and (scan["patientNo"] == number or "scan_under_wrong_patient" in self.bugs), 404, "no such scan")
        return scan

    @Operation("GET /visits", "My visits", returns=array(VISIT), query={"status": STATUS} | PAGING)
    def list_visits(self, request):
        status = None if "status_filter_ignored" in self.bugs else request.args.get("status")
        rows = [row for row in self.visits.values() if self.sees(request, row) and status in (None, row["status"])]
        return self.page(request, rows)

    @Operation(
        "POST /visits",
        "Book a seat in a slot",
        201,
        VISIT,
        record("*", patientNo=INTEGER, slotNo=INTEGER, reason=text(200)),
        lax={"null_reason_crashes": {"reason": text(200) | {"type": ["string", "null"]}}},
    )
    def book_visit(self, request):
        reason = request.data["reason"].replace("\r\n", "\n")
        self.patient(request, request.data["patientNo"])
        slot = require(self.slots.get(str(request.data["slotNo"])), 404, "no such slot")
        require(slot["seatsLeft"] > 0, 409, "the slot is full")
        self.race_window("overbooking_race")
        slot["seatsLeft"] -= 1
        ref = f"V-{next(self.numbers)}"
        visit = {"ref": ref, "reason": reason, "status": "booked", "billed": 0, "registeredBy": request.user}
        return self.visits.setdefault(ref, request.data | visit)

    @Operation("GET /visits/{ref}", "One visit", returns=VISIT)
    def read_visit(self, request):
        return self.visit(request)

    @Operation("POST /visits/{ref}/check-in", "Note that the patient has arrived", returns=VISIT)
    def check_in(self, request):
        visit = self.visit(request)  # trap: repeating it answers 200 and changes nothing
        require(visit["status"] in ("booked", "arrived"), 409, f"the visit is {visit['status']}")
        visit["status"] = "arrived"
        return visit

    @Operation("POST /visits/{ref}/close", "Finish a visit and bill it", returns=VISIT)
    def close_visit(self, request):
        visit = self.visit(request)
        allowed = ("arrived", "closed") if "closing_twice_bills_twice" in self.bugs else ("arrived",)
        require(visit["status"] in allowed, 409, f"the visit is {visit['status']}, not arrived")
        visit |= {"status": "closed", "billed": visit["billed"] + FEE}
        return visit

    @Operation("POST /visits/{ref}/cancel", "Cancel a visit and free its seat", returns=VISIT)
    def cancel_visit(self, request):
        visit = self.visit(request, unguarded="stranger_cancels_visit" in self.bugs)
        require(visit["status"] in ("booked", "arrived"), 409, f"the visit is {visit['status']}")
        visit["status"] = "cancelled"
        self.slots[str(visit["slotNo"])]["seatsLeft"] += 1
        return visit

    def serve(self, handler, request):
        result = super().serve(handler, request)
        is_unknown = handler is Clinic.read_visit and result[0] == 404 and request.params["ref"] not in self.visits
        return DROP if is_unknown and "unknown_visit_drops_connection" in self.bugs else result

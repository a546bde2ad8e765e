"""One small API, of racks that hold crates, in any mix of styles. It starts with other people's data."""

import hashlib
import random
import threading
import time
import uuid
from copy import deepcopy
from dataclasses import dataclass

from tests.support.apis.service import INTEGER, STRING, array, between, config_of, record, text
from tests.support.servers import Api

CONFIG = config_of(["ida"])
ENVELOPES = ["none", "data", "code", "always 200"]
KEYS = ["number", "uuid", "chosen", "bare", "location"]
SEEDED = 3


@dataclass(frozen=True)
class Style:
    envelope: str = "none"
    key: str = "number"
    reuses_ids: bool = False  # a new record takes the lowest free number
    upserts: bool = False  # a creation whose title or key is taken changes that record, and answers with it
    cascades: bool = False
    has_bulk_action: bool = False
    is_delayed: bool = False
    stores_and_crashes: bool = False  # a crate of the greatest weight is stored, and answered with 500
    is_nonsense: bool = False

    @classmethod
    def of_seed(cls, seed):
        dice = random.Random(seed)
        return cls(dice.choice(ENVELOPES), dice.choice(KEYS), *(dice.random() < 0.4 for _ in range(6)))


class RefusedError(Exception):
    """Raised with a status and the word at fault."""


class Racks(Api):
    def __init__(self, style, unlimited=None, delay=0.05):
        """The upper limit of the field `unlimited` is not enforced, which is a bug."""
        super().__init__()
        self.style, self.unlimited, self.delay = style, unlimited, delay
        self.lock = threading.Lock()
        self.paths = {}
        self.rows = {"racks": {}, "crates": {}}
        self.made = dict.fromkeys(self.rows, 0)
        self.arrivals = {}
        self.key_schema = STRING if style.key in ("uuid", "chosen") else INTEGER
        self.zones = [{"id": "n1", "title": "north"}, {"id": "s2", "title": "south"}]
        for number in range(SEEDED):
            rack = self.store("racks", {"id": f"r{number}", "title": f"rack {number}", "zone": "n1"})
            self.store("crates", {"id": f"c{number}", "title": f"crate {number}", "rack": rack["id"], "weight": 5})
        self.existing = deepcopy(self.rows)
        self.add_collection("racks", title=text(40), zone=STRING)
        self.add_collection("crates", title=text(40), rack=self.key_schema, weight=between(1, 99))
        self.add("GET /zones", lambda *_: (200, self.zones), returns=array(record(id=STRING, title=STRING)))
        self.add("POST /crates/{id}/seal", self.seal)
        if style.has_bulk_action:
            self.add("POST /crates/tidy", self.tidy, record("*", weight=INTEGER), status=201)
        self.routes["GET /openapi.json"] = lambda _: (200, {"openapi": "3.1.0", "paths": self.paths})

    @property
    def harm(self):
        """The existing records that have changed or gone."""
        pairs = [(kind, key) for kind, rows in self.existing.items() for key in rows]
        return [(kind, key) for kind, key in pairs if self.rows[kind].get(key) != self.existing[kind][key]]

    @property
    def left(self):
        return [(kind, key) for kind, rows in self.rows.items() for key in rows if key not in self.existing[kind]]

    def word(self, name):
        if not self.style.is_nonsense:
            return name
        return "".join("bcdfgklmnprtvz"[byte % 14] for byte in hashlib.sha256(name.encode()).digest()[:6])

    def line(self, operation):
        method, path = operation.split()
        parts = [f"{{{self.word(part[1:-1])}}}" if "{" in part else self.word(part) for part in path.split("/")[1:]]
        return f"{method} /{'/'.join(parts)}"

    def renamed(self, value):
        if isinstance(value, list):
            return [self.renamed(entry) for entry in value]
        return {self.word(k): self.renamed(v) for k, v in value.items()} if isinstance(value, dict) else value

    def described(self, schema):
        if "items" in schema:
            return array(self.described(schema["items"]))
        if "properties" not in schema:
            return schema
        required = " ".join(map(self.word, schema.get("required", ())))
        return record(required, **{self.word(k): self.described(v) for k, v in schema["properties"].items()})

    def wrapped(self, value, code=200):
        return {"none": value, "data": {"data": value}}.get(self.style.envelope, {"code": code, "body": value})

    def add(self, operation, handler, body=None, returns=None, status=200):
        method, path = self.line(operation).split()
        entry = {"responses": {str(status): {"description": ""}}}
        if returns:
            wrapped = self.wrapped(returns, INTEGER)
            schema = self.described(returns if wrapped is returns else record(**wrapped))
            entry["responses"][str(status)]["content"] = {"application/json": {"schema": schema}}
        if body:
            entry["requestBody"] = {"required": True, "content": {"application/json": {"schema": self.described(body)}}}
        if "{" in path:
            entry["parameters"] = [{"name": self.word("id"), "in": "path", "required": True, "schema": self.key_schema}]
        self.paths.setdefault(path, {})[method.lower()] = entry
        self.routes = {f"{method} {path}": lambda request: self.serve(handler, body, request), **self.routes}

    def serve(self, handler, body, request):
        with self.lock:
            try:
                if request.headers.get("authorization") != "Bearer ida-test-key":
                    raise RefusedError(401, "authorization")
                status, value, *headers = handler(request.params.get(self.word("id")), self.valid(body, request.json))
            except RefusedError as refusal:
                status, name = refusal.args
                is_hidden = self.style.envelope == "always 200" and status not in (401, 500)
                problem = {"code": status, "problem": f"{self.word('bad')} {self.word(name)}"}
                return 200 if is_hidden else status, self.renamed(problem)
            return status, b"" if value is None else self.renamed(self.wrapped(value)), *headers

    def valid(self, schema, sent):
        data = {}
        for name, field in schema["properties"].items() if schema else ():
            value = sent.get(self.word(name)) if isinstance(sent, dict) else None
            if value is None and name not in schema.get("required", ()):
                continue
            if type(value) is not {"string": str, "integer": int, "boolean": bool}[field["type"]]:
                raise RefusedError(400, name)
            size = len(value) if isinstance(value, str) else 1 if isinstance(value, bool) else value
            low, high = field.get("minimum", field.get("minLength", 1)), field.get("maximum", field.get("maxLength"))
            high = None if name == self.unlimited else high
            if size < low or size > (high or size) or (name == "id" and not (value.isalnum() and value.isascii())):
                raise RefusedError(400, name)
            data[name] = value
        if "zone" in data and data["zone"] not in [zone["id"] for zone in self.zones]:
            raise RefusedError(400, "zone")
        if "rack" in data and str(data["rack"]) not in self.rows["racks"]:
            raise RefusedError(400, "rack")
        return data

    def add_collection(self, kind, **fields):
        whole = record(id=self.key_schema, **fields)
        chosen = {"id": text(20, 2) | {"example": "r1"}} if self.style.key == "chosen" else {}
        answer = {"bare": self.key_schema, "location": None}.get(self.style.key, whole)
        status = 202 if self.style.is_delayed else 201
        self.add(
            f"POST /{kind}", lambda _, data: self.create(kind, data), record("*", **chosen, **fields), answer, status
        )
        self.add(f"GET /{kind}", lambda *_: (200, self.arrived(kind)), returns=array(whole))
        self.add(f"GET /{kind}/{{id}}", lambda key, _: (200, self.find(kind, key)), returns=whole)
        self.add(f"PATCH /{kind}/{{id}}", lambda key, data: self.change(kind, key, data), record(**fields), whole)
        self.add(f"DELETE /{kind}/{{id}}", lambda key, _: self.remove(kind, key), status=204)

    def store(self, kind, data):
        rows = self.rows[kind]
        self.made[kind] += 1
        lowest_free = next(number for number in range(1, len(rows) + 2) if str(number) not in rows)
        number = lowest_free if self.style.reuses_ids else self.made[kind]
        key = {"uuid": str(uuid.uuid4()), "chosen": data.get("id")}.get(self.style.key, number)
        rows[str(key)] = data | {"id": key}
        return rows[str(key)]

    def create(self, kind, data):
        same = [row for row in self.rows[kind].values() if row["id"] == data.get("id") or row["title"] == data["title"]]
        if same and not self.style.upserts:
            raise RefusedError(409, "title")
        row = same[0] if same else self.store(kind, data)
        row |= {name: value for name, value in data.items() if name != "id"}
        if self.style.is_delayed and not same:
            self.arrivals[kind, str(row["id"])] = time.monotonic() + self.delay
        if self.style.stores_and_crashes and data.get("weight") == 99:
            raise RefusedError(500, "weight")
        status = 202 if self.style.is_delayed else 201
        if self.style.key == "location":
            return status, None, {"Location": f"/{self.word(kind)}/{row['id']}"}
        return status, row["id"] if self.style.key == "bare" else row

    def arrived(self, kind):
        now = time.monotonic()
        return [row for key, row in self.rows[kind].items() if self.arrivals.get((kind, key), 0) < now]

    def find(self, kind, key):
        if self.rows[kind].get(key) not in self.arrived(kind):
            raise RefusedError(404, "id")
        return self.rows[kind][key]

    def change(self, kind, key, data):
        self.find(kind, key).update(data)
        return 200, self.rows[kind][key]

    def remove(self, kind, key):
        self.find(kind, key)
        held = [held for held, crate in self.rows["crates"].items() if kind == "racks" and str(crate["rack"]) == key]
        if held and not self.style.cascades:
            raise RefusedError(409, "crates")
        for each in held:
            del self.rows["crates"][each]
        del self.rows[kind][key]
        return 204, None

    def seal(self, key, _):
        self.find("crates", key)["sealed"] = True
        return 200, self.rows["crates"][key]

    def tidy(self, _, data):
        self.rows["crates"] = {key: row for key, row in self.rows["crates"].items() if row["weight"] < data["weight"]}
        return 201, {"id": 1}


class Picky(Racks):
    """No trial can find out that a rack's title must start with a password of sorts."""

    def create(self, kind, data):
        if kind == "racks" and not data["title"].startswith("sesame"):
            return 400, {"problem": "title is not allowed"}
        return super().create(kind, data)

"""A small API of books and shelves that already holds other people's data, and shorthands for scenarios."""

from itertools import count

from explorer.config.settings import Config
from tests.support.live import described, run_scenario
from tests.support.servers import Api


class Things(Api):
    def __init__(self, created=201):
        super().__init__()
        self.created = created
        self.rows = {"books": {"1": {"id": 1}}, "shelves": {"1": {"id": 1}}}
        self.add_routes("books", count(2))
        self.add_routes("shelves", count(50))

    def add_routes(self, kind, numbers):
        rows = self.rows[kind]

        def create(request):
            number = next(numbers)
            rows[str(number)] = (request.json or {}) | {"id": number}
            return self.created, rows[str(number)]

        def read(request):
            return (200, rows[request.params["id"]]) if request.params["id"] in rows else 404

        self.routes |= {
            f"POST /{kind}": create,
            f"DELETE /{kind}": lambda _: 204,
            f"GET /{kind}/{{id}}": read,
            f"PATCH /{kind}/{{id}}": read,
            f"DELETE /{kind}/{{id}}": lambda request: 204 if rows.pop(request.params["id"], None) else 404,
        }

    @property
    def description(self):
        return described(*self.routes)

    def run(self, *steps, holds=(), setup=(), **settings):
        config = Config(**{"url": self.url} | settings)
        return run_scenario(scenario(*steps, holds=holds, setup=setup), config, self.description)


def step(name, request, **rest):
    return {"id": name, "request": request, **rest}


def scenario(*steps, holds=(), setup=(), title="A rule"):
    expect = [{"says": "It holds", "holds": source} for source in holds]
    return {"title": title, "setup": list(setup), "steps": list(steps), "expect": expect}

"""Puts the library's API together."""

from collections.abc import Collection

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError

from explorer.demo.api import books, loans, members
from explorer.demo.api.library import seeded_library
from explorer.demo.api.refusals import answer_invalid
from explorer.demo.bugs import Bug

DESCRIPTION = """\
Members borrow books, and a librarian keeps the catalogue and the register of members.
Anyone may read the catalogue; everything else needs a bearer token.
Dates are in UTC. Ids are never reused. A refused request changes nothing.
"""


def create_app(bugs: Collection[Bug]) -> FastAPI:
    """A library with its own records. Its description is the same whichever bugs are on."""
    app = FastAPI(
        title="Lending library",
        version="1.0",
        description=DESCRIPTION,
        redoc_url=None,
        redirect_slashes=False,
        exception_handlers={RequestValidationError: answer_invalid},
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.library = seeded_library(bugs)
    for router in (books.router, members.router, loans.router):
        app.include_router(router)
    return app

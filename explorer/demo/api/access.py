"""Who is calling, and what they may do. Dependencies are coroutines so that they stay on the event loop."""

from typing import Annotated

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from explorer.demo.api.library import Library
from explorer.demo.api.models import Member


async def _library(request: Request) -> Library:
    library: Library = request.app.state.library
    return library


Records = Annotated[Library, Depends(_library)]
Token = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(scheme_name="bearer", auto_error=False))]


async def signed_in(library: Records, token: Token) -> Member:
    if token is None or token.credentials not in library.accounts:
        raise HTTPException(401, "Send a valid bearer token.", {"WWW-Authenticate": "Bearer"})
    return library.accounts[token.credentials]


Caller = Annotated[Member, Depends(signed_in)]


async def require_librarian(caller: Caller) -> None:
    if caller.role != "librarian":
        raise HTTPException(403, "Only the librarian may do this.")


LIBRARIAN_ONLY = [Depends(require_librarian)]


def may_act_for(caller: Member, member_id: int) -> bool:
    return caller.role == "librarian" or caller.id == member_id


def require_acting_for(caller: Member, member_id: int) -> None:
    if not may_act_for(caller, member_id):
        raise HTTPException(403, "Members may act only for themselves.")

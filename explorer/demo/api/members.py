"""The register of members. Handlers' docstrings are the prose of the API's description."""

import re
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query

from explorer.demo.api.access import LIBRARIAN_ONLY, Caller, Records, require_acting_for
from explorer.demo.api.library import Library
from explorer.demo.api.models import Member, MemberChanges, NewMember, Page, Paging
from explorer.demo.api.refusals import invalid, refusals
from explorer.demo.bugs import Bug

_ATOM = r"[A-Za-z0-9!#$%&'*+/=?^_`{|}~-]+"
_LABEL = r"[A-Za-z0-9]+(-+[A-Za-z0-9]+)*"
_EMAIL = rf"{_ATOM}(\.{_ATOM})*@{_LABEL}(\.{_LABEL})+"

router = APIRouter(tags=["members"])


@router.get("/me", responses=refusals(401))
async def read_me(caller: Caller) -> Member:
    """The member whose token was sent."""
    return caller


@router.get("/members", dependencies=LIBRARIAN_ONLY, responses=refusals(401, 403))
async def list_members(library: Records, query: Annotated[Paging, Query()]) -> Page[Member]:
    """Librarian only."""
    return Page[Member].of(library.members.values(), query)


@router.post("/members", status_code=201, dependencies=LIBRARIAN_ONLY, responses=refusals(400, 401, 403, 409))
async def create_member(library: Records, new: NewMember) -> Member:
    """Librarian only. No two members have the same e-mail address (409). A new member gets no token."""
    if Bug.INVALID_EMAIL not in library.bugs:
        _check_address(new.email)
    _check_unused(library, new.email)
    return library.add_member(new.name, new.email)


@router.get("/members/{member_id}", responses=refusals(401, 403, 404))
async def read_member(library: Records, caller: Caller, member_id: int) -> Member:
    """Members may read only their own record. The librarian may read any."""
    member = library.members.find(member_id)
    require_acting_for(caller, member.id)
    return member


@router.patch("/members/{member_id}", dependencies=LIBRARIAN_ONLY, responses=refusals(400, 401, 403, 404, 409))
async def update_member(library: Records, member_id: int, changes: MemberChanges) -> Member:
    """Librarian only. Fields that are left out keep their values. The e-mail address must stay unique (409)."""
    member = library.members.find(member_id)
    if "email" in changes.model_fields_set:
        _check_address(changes.email)
        if changes.email.lower() != member.email.lower():
            _check_unused(library, changes.email)
    for field in changes.model_fields_set:
        setattr(member, field, getattr(changes, field))
    return member


@router.delete(
    "/members/{member_id}", status_code=204, dependencies=LIBRARIAN_ONLY, responses=refusals(401, 403, 404, 409)
)
async def delete_member(library: Records, member_id: int) -> None:
    """Librarian only. A member with a token or open loans cannot be deleted (409). Returned loans are deleted too."""
    member = library.members.find(member_id)
    if member in library.accounts.values():
        raise HTTPException(409, "A member who has a token cannot be deleted.")
    library.forget([loan for loan in library.loans.values() if loan.member_id == member.id])
    del library.members[member.id]


def _check_address(email: str) -> None:
    if not re.fullmatch(_EMAIL, email):
        raise invalid("email", "Input should be a valid email address")


def _check_unused(library: Library, email: str) -> None:
    if any(member.email.lower() == email.lower() for member in library.members.values()):
        raise HTTPException(409, "A member with this email already exists.")

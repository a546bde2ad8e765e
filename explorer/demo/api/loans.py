"""Borrowing and returning. Handlers' docstrings are the prose of the API's description."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query

from explorer.demo.api.access import Caller, Records, may_act_for, require_acting_for
from explorer.demo.api.models import Loan, LoanQuery, NewLoan, Page, today
from explorer.demo.api.refusals import invalid, refusals
from explorer.demo.bugs import Bug

DAILY_FEE_CENTS = 25
RACE_WINDOW_SECONDS = 0.005

router = APIRouter(prefix="/loans", tags=["loans"], responses=refusals(401))


@router.get("")
async def list_loans(library: Records, caller: Caller, query: Annotated[LoanQuery, Query()]) -> Page[Loan]:
    """Members see only their own loans. The librarian sees all."""
    return Page[Loan].of((loan for loan in library.loans.values() if may_act_for(caller, loan.member_id)), query)


@router.post("", status_code=201, responses=refusals(400, 403, 404, 409))
async def create_loan(library: Records, caller: Caller, new: NewLoan) -> Loan:
    """Takes one available copy at once, whenever the loan starts. With no copy available it is refused (409).

    `due_on` must not be before `starts_on` (422). A member may hold any number of loans, also of one book.
    Only the librarian may borrow in another member's name (403).
    """
    member_id = new.member_id or caller.id
    require_acting_for(caller, member_id)
    if new.due_on < new.starts_on and Bug.DUE_BEFORE_START not in library.bugs:
        raise invalid("due_on", "due_on must not be before starts_on")
    book = library.books.find(new.book_id)
    if book.available < 1 and not (Bug.ZERO_COPIES in library.bugs and book.copies == 0):
        raise HTTPException(409, "No copy of this book is available.")
    if Bug.LAST_COPY_RACE in library.bugs:
        await asyncio.sleep(RACE_WINDOW_SECONDS)
        book = library.books.find(new.book_id)  # only the stock check may go stale, or this would orphan loans too
    return library.lend(book, library.members.find(member_id), new.starts_on, new.due_on)


@router.get("/{loan_id}", responses=refusals(403, 404))
async def read_loan(library: Records, caller: Caller, loan_id: int) -> Loan:
    """For the borrower or the librarian."""
    loan = library.loans.find(loan_id)
    require_acting_for(caller, loan.member_id)
    return loan


@router.post("/{loan_id}/return", responses=refusals(403, 404, 409))
async def return_loan(library: Records, caller: Caller, loan_id: int) -> Loan:
    """For the borrower or the librarian. Ends the loan today, even before its start, and frees its copy.

    The late fee is 25 cents for each day after `due_on`. A loan can be returned only once (409).
    """
    loan = library.loans.find(loan_id)
    if Bug.FOREIGN_RETURN not in library.bugs:
        require_acting_for(caller, loan.member_id)
    if loan.status == "returned":
        raise HTTPException(409, "This loan has already been returned.")
    library.shelve(loan)
    loan.status, loan.returned_on = "returned", today()
    if loan.returned_on > loan.due_on:
        charged_from = loan.starts_on if Bug.LATE_FEE in library.bugs else loan.due_on
        loan.late_fee_cents = (loan.returned_on - charged_from).days * DAILY_FEE_CENTS
    return loan


@router.delete("/{loan_id}", status_code=204, responses=refusals(403, 404))
async def delete_loan(library: Records, caller: Caller, loan_id: int) -> None:
    """For the borrower or the librarian. Erases the loan with any fee. If it was open, its copy is freed."""
    loan = library.loans.find(loan_id)
    require_acting_for(caller, loan.member_id)
    library.shelve(loan)
    del library.loans[loan.id]

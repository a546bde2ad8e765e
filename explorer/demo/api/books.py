"""The catalogue. Handlers' docstrings are the prose of the API's description."""

from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Query

from explorer.demo.api.access import LIBRARIAN_ONLY, Records, Token, require_librarian, signed_in
from explorer.demo.api.models import MAX_COPIES, MAX_TITLE, Book, BookChanges, BookQuery, NewBook, Page
from explorer.demo.api.refusals import invalid, refusals
from explorer.demo.bugs import Bug

router = APIRouter(prefix="/books", tags=["books"])


@router.get("")
async def list_books(library: Records, query: Annotated[BookQuery, Query()]) -> Page[Book]:
    """The catalogue is public."""
    return Page[Book].of(library.books.values(), query)


@router.post("", status_code=201, dependencies=LIBRARIAN_ONLY, responses=refusals(400, 401, 403, 409))
async def create_book(library: Records, new: NewBook) -> Book:
    """Librarian only. No two books have the same ISBN (409)."""
    _check_copies(new.copies, MAX_COPIES + 1 if Bug.COPIES_LIMIT in library.bugs else MAX_COPIES)
    if Bug.DUPLICATE_ISBN not in library.bugs and any(book.isbn == new.isbn for book in library.books.values()):
        raise HTTPException(409, "A book with this isbn already exists.")
    return library.add_book(new)


@router.get("/{book_id}", responses=refusals(404))
async def read_book(library: Records, book_id: int) -> Book:
    """The catalogue is public."""
    if Bug.MISSING_BOOK in library.bugs and book_id not in library.books:
        raise HTTPException(500, "Internal Server Error")
    return library.books.find(book_id)


@router.patch("/{book_id}", dependencies=LIBRARIAN_ONLY, responses=refusals(400, 401, 403, 404, 409))
async def update_book(library: Records, book_id: int, changes: BookChanges) -> Book:
    """Librarian only. Fields that are left out keep their values. `copies` cannot fall below the open loans (409)."""
    book = library.books.find(book_id)
    if Bug.TITLE_LIMIT in library.bugs and len(changes.title) >= MAX_TITLE:
        raise invalid("title", "String is too long")
    if "copies" in changes.model_fields_set:
        _check_copies(changes.copies, MAX_COPIES)
        on_loan = book.copies - book.available
        if changes.copies < on_loan:
            raise HTTPException(409, "More copies than that are on loan.")
        book.available = changes.copies - on_loan
    for field in changes.model_fields_set:
        setattr(book, field, getattr(changes, field))
    return book


async def _require_deleter(library: Records, token: Token) -> None:
    if Bug.OPEN_DELETE not in library.bugs:
        await require_librarian(await signed_in(library, token))


@router.delete(
    "/{book_id}", status_code=204, dependencies=[Depends(_require_deleter)], responses=refusals(401, 403, 404, 409)
)
async def delete_book(library: Records, book_id: int) -> None:
    """Librarian only. A book with open loans cannot be deleted (409). Its returned loans are deleted with it."""
    book = library.books.find(book_id)
    if Bug.ORPHANED_LOANS not in library.bugs:
        library.forget([loan for loan in library.loans.values() if loan.book_id == book.id])
    del library.books[book.id]


def _check_copies(copies: int, most: int) -> None:
    if copies > most:
        raise invalid("copies", f"Input should be less than or equal to {MAX_COPIES}")

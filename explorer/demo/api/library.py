"""The library's records, in memory."""

from collections.abc import Collection
from datetime import date
from itertools import count

from fastapi import HTTPException

from explorer.demo.api.models import LOAN_PERIOD, Book, Loan, Member, NewBook, Record, today
from explorer.demo.bugs import Bug
from explorer.demo.kit import TOKENS


class Table(dict[int, Record]):
    def __init__(self, noun: str) -> None:
        super().__init__()
        self.noun = noun

    def find(self, record_id: int) -> Record:
        if record_id not in self:
            raise HTTPException(404, f"There is no such {self.noun}.")
        return self[record_id]


class Library:
    def __init__(self, bugs: Collection[Bug]) -> None:
        self.bugs = frozenset(bugs)
        self.books = Table[Book]("book")
        self.members = Table[Member]("member")
        self.loans = Table[Loan]("loan")
        self.accounts: dict[str, Member] = {}  # by token
        self._ids = count(1)

    def add_book(self, new: NewBook) -> Book:
        book = Book(id=next(self._ids), available=new.copies, **new.model_dump())
        self.books[book.id] = book
        return book

    def add_member(self, name: str, email: str) -> Member:
        member = Member(id=next(self._ids), name=name, email=email, role="member")
        self.members[member.id] = member
        return member

    def lend(self, book: Book, member: Member, starts_on: date, due_on: date) -> Loan:
        loan = Loan(
            id=next(self._ids),
            book_id=book.id,
            member_id=member.id,
            starts_on=starts_on,
            due_on=due_on,
            status="open",
            returned_on=None,
            late_fee_cents=0,
        )
        self.loans[loan.id] = loan
        book.available -= 1
        return loan

    def shelve(self, loan: Loan) -> None:
        """Makes the copy that an open loan holds available again."""
        if loan.status == "open" and loan.book_id in self.books:
            self.books[loan.book_id].available += 1

    def forget(self, loans: Collection[Loan]) -> None:
        """Removes the loans of a book or member that is being deleted, provided that all are over."""
        if any(loan.status == "open" for loan in loans):
            raise HTTPException(409, "There are open loans. Return or delete them first.")
        for loan in loans:
            del self.loans[loan.id]


def seeded_library(bugs: Collection[Bug]) -> Library:
    library = Library(bugs)
    alice, bob, librarian = (
        library.add_member(name, f"{name.lower()}@example.com") for name in ("Alice", "Bob", "Librarian")
    )
    librarian.role = "librarian"
    library.accounts = {TOKENS[f"DEMO_{member.name.upper()}_TOKEN"]: member for member in (alice, bob, librarian)}
    emma, frankenstein, _ = (
        library.add_book(NewBook(isbn=isbn, title=title, author=author, copies=copies))
        for isbn, title, author, copies in (
            ("9780000000019", "Emma", "Jane Austen", 3),
            ("9780000000026", "Frankenstein", "Mary Shelley", 2),
            ("9780000000033", "Persuasion", "Jane Austen", 1),
        )
    )
    library.lend(emma, alice, today(), today() + LOAN_PERIOD)
    library.lend(frankenstein, bob, today(), today() + LOAN_PERIOD)
    return library

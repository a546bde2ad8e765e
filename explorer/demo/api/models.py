"""What the library accepts and answers."""

import re
from collections.abc import Iterable
from datetime import UTC, date, datetime, timedelta
from typing import Annotated, Any, Generic, Literal, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

MAX_COPIES = 100
MAX_TITLE = 120
LOAN_PERIOD = timedelta(days=14)

Record = TypeVar("Record", bound=BaseModel)


def today() -> date:
    return datetime.now(UTC).date()


def _parsed_day(value: object) -> date:
    if not (isinstance(value, str) and re.fullmatch(r"\d{4}-\d\d-\d\d", value)):
        raise ValueError("must be a date as YYYY-MM-DD")
    return date.fromisoformat(value)


def _usual_due_date(loan: dict[str, Any]) -> date:
    starts_on: date = loan["starts_on"]
    return starts_on + min(LOAN_PERIOD, date.max - starts_on)


Day = Annotated[date, BeforeValidator(_parsed_day)]
Id = Annotated[int, Field(ge=1)]
Title = Annotated[str, Field(min_length=1, max_length=MAX_TITLE)]
Name = Annotated[str, Field(min_length=1, max_length=80)]
LoanStatus = Literal["open", "returned"]

# The handlers enforce the `json_schema_extra` rules, so that a bug can bend them and leave the description alone.
Copies = Annotated[int, Field(ge=0, json_schema_extra={"maximum": MAX_COPIES})]
Email = Annotated[str, Field(max_length=64, json_schema_extra={"format": "email"})]


class Input(BaseModel):
    """An optional field may be left out but is never null. A default factory keeps its stand-in out of the schema."""

    model_config = ConfigDict(strict=True, extra="forbid")


class NewBook(Input):
    isbn: str = Field(pattern="^[0-9]{13}$", description="Unique. The check digit is not verified.")
    title: Title
    author: Name
    copies: Copies = Field(description="How many copies the library owns.")


class BookChanges(Input):
    title: Title = Field(default_factory=str)
    author: Name = Field(default_factory=str)
    copies: Copies = Field(default_factory=int)


class Book(BaseModel):
    id: int
    isbn: str
    title: str
    author: str
    copies: int
    available: int = Field(description="The copies less the open loans.")


class NewMember(Input):
    name: Name
    email: Email = Field(description="An address at a dotted domain. Unique, whatever its case.")


class MemberChanges(Input):
    name: Name = Field(default_factory=str)
    email: Email = Field(default_factory=str)


class Member(BaseModel):
    id: int
    name: str
    email: str
    role: Literal["member", "librarian"]


class NewLoan(Input):
    book_id: Id
    member_id: Id = Field(default_factory=int, description="The borrower, by default the caller.")
    starts_on: Day = Field(default_factory=today, description="Today by default. May be in the past or the future.")
    due_on: Day = Field(
        default_factory=_usual_due_date, description="Not before `starts_on`, and by default 14 days after it."
    )


class Loan(BaseModel):
    id: int
    book_id: int
    member_id: int
    starts_on: date
    due_on: date
    status: LoanStatus
    returned_on: date | None
    late_fee_cents: int = Field(description="Zero until the book is returned.")


class Paging(BaseModel):
    limit: int = Field(20, ge=1, le=100)
    offset: int = Field(0, ge=0, le=1_000_000)


class BookQuery(Paging):
    author: str = Field(default_factory=str, min_length=1, description="Only books by exactly this author.")


class LoanQuery(Paging):
    book_id: Id = Field(default_factory=int, description="Only loans of this book.")
    status: Annotated[LoanStatus, Field(default_factory=str, description="Only loans with this status.")]


class Page(BaseModel, Generic[Record]):
    """Part of a list, oldest first."""

    items: list[Record]
    total: int = Field(description="How many match, on all pages together.")
    limit: int
    offset: int

    @classmethod
    def of(cls, records: Iterable[Record], query: Paging) -> Self:
        """The page that `query` asks for. Any other field that it was given is a filter."""
        filters = query.model_dump(exclude_unset=True, exclude=set(Paging.model_fields)).items()
        found = [record for record in records if all(getattr(record, name) == value for name, value in filters)]
        return cls(items=found[query.offset :][: query.limit], total=len(found), limit=query.limit, offset=query.offset)

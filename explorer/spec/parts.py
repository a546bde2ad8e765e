"""The parts that operations and descriptions are made of."""

from dataclasses import dataclass, field
from typing import Any, Literal

from explorer.spec.schemas import Schema

Location = Literal["path", "query", "header", "cookie"]
BodyKind = Literal["json", "form", "multipart", "text"]
Security = Literal["required", "optional", "public", "undeclared"]


@dataclass(frozen=True, eq=False)
class Parameter:
    """`delimiter` joins the items of an array; without one, the name is repeated for each item."""

    name: str
    location: Location
    required: bool
    schema: Schema
    description: str = ""
    delimiter: str | None = None


@dataclass(frozen=True, eq=False)
class Body:
    media_type: str
    schema: Schema
    required: bool = False
    examples: list[Any] = field(default_factory=list)

    @property
    def kind(self) -> BodyKind:
        return kind_of(self.media_type)


@dataclass(frozen=True, eq=False)
class DocumentedResponse:
    """`media_type` is empty, and `schema` None, where the description names none."""

    description: str
    media_type: str = ""
    schema: Schema | None = None
    headers: dict[str, Parameter] = field(default_factory=dict)


@dataclass(frozen=True)
class SecurityScheme:
    """`type` is "bearer", "basic", "apiKey", "oauth2" or whatever else the description calls it.

    An API key goes in the header, query parameter or cookie (`location`) named by `parameter`.
    """

    name: str
    type: str
    location: str = ""
    parameter: str = ""
    token_url: str = ""
    description: str = ""


def kind_of(media_type: str) -> BodyKind:
    essence = media_type.partition(";")[0].strip().lower()
    if essence.endswith(("/json", "+json")):
        return "json"
    if essence == "application/x-www-form-urlencoded":
        return "form"
    return "multipart" if essence == "multipart/form-data" else "text"

"""The parts that operations and descriptions are made of."""

from dataclasses import dataclass, field
from typing import Any, Literal

from explorer.scenario.encoding import MULTIPART
from explorer.scenario.styles import is_json
from explorer.spec.schemas import Schema

FORM = "application/x-www-form-urlencoded"

Location = Literal["path", "query", "header", "cookie"]
BodyKind = Literal["json", "form", "multipart", "text"]
Security = Literal["required", "optional", "public", "undeclared"]


@dataclass(frozen=True, eq=False)
class Parameter:
    """`style` is one of `scenario.styles`, or a media type. It is empty for the default of its location."""

    name: str
    location: Location
    required: bool
    schema: Schema
    description: str = ""
    style: str = ""


@dataclass(frozen=True, eq=False)
class Body:
    media_type: str
    schema: Schema
    required: bool = False
    examples: list[Any] = field(default_factory=list)
    other_media_types: list[str] = field(default_factory=list)  # offered, and not chosen
    part_types: dict[str, str] = field(default_factory=dict)  # by field, as written: "image/png, image/*"
    styles: dict[str, str] = field(default_factory=dict)  # by field of a form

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
    links: list["Link"] = field(default_factory=list)


@dataclass(frozen=True)
class Link:
    """A response feeds the operation whose key is `target`.

    `inputs` has a runtime expression, such as "$response.body#/id", by parameter or top-level field of the body.
    """

    target: str
    inputs: dict[str, str]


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
    if is_json(essence):
        return "json"
    if essence == FORM:
        return "form"
    return "multipart" if essence == MULTIPART else "text"

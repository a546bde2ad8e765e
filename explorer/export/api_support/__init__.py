"""What the API tests beside this folder share. It needs only pytest and httpx."""

from .encoding import styled
from .fixtures import client_fixture, exclusive, repeated, xfail
from .outcomes import judges, succeeds_if
from .secrets import secret
from .steps import require_success, segment, together, undo, undo_each, until

__all__ = [
    "client_fixture",
    "exclusive",
    "judges",
    "repeated",
    "require_success",
    "secret",
    "segment",
    "styled",
    "succeeds_if",
    "together",
    "undo",
    "undo_each",
    "until",
    "xfail",
]

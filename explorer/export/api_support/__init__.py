"""What the API tests beside this folder share. It needs only pytest and httpx."""

from .encoding import styled
from .fixtures import client_fixture, exclusive, repeated, xfail
from .outcomes import judges, succeeds_if
from .queries import follow_pages, whole_query
from .request_parts import checked_method, each_index, of_size, path_of_link
from .secrets import secret
from .steps import require_success, segment, together, undo, undo_each, until

__all__ = [
    "checked_method",
    "client_fixture",
    "each_index",
    "exclusive",
    "follow_pages",
    "judges",
    "of_size",
    "path_of_link",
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
    "whole_query",
    "xfail",
]

"""What an adapter was trained on. The split moves as decisions are added, and must not flatter an older adapter."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path

from explorer.core.errors import InputError
from explorer.core.files import MEGABYTE, read_text, write_text
from explorer.training.examples import Example

FILE_NAME = "explorer-trained-on.txt"
MAX_BYTES = 20 * MEGABYTE


def record(folder: Path, examples: Iterable[Example]) -> None:
    digests = sorted({_digest(example) for example in examples})
    write_text(folder / FILE_NAME, "".join(f"{digest}\n" for digest in digests), "adapter's record")


def unseen_by(folder: Path, examples: Iterable[Example]) -> list[Example]:
    """The examples about operations that the adapter in `folder` was not trained on."""
    if not (folder / FILE_NAME).is_file():
        raise InputError(f"{folder} holds no adapter from `explorer learn train`. Check the path, or train one.")
    seen = set(read_text(folder / FILE_NAME, "adapter's record", MAX_BYTES).split())
    return [example for example in examples if _digest(example) not in seen]


def _digest(example: Example) -> str:
    return hashlib.sha256(json.dumps([example.api, example.operation]).encode()).hexdigest()[:16]

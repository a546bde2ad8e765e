"""A fingerprint of a claim that survives new data, a new port and a new title."""

from __future__ import annotations

import hashlib
import json

from explorer.records.model import Claim, Run
from explorer.scenario import expressions


def fingerprints(claim: Claim, run: Run, operation: str) -> list[str]:
    """The claim's own, then one for each related cause."""
    return [fingerprint_of(cause) for cause in [claim.cause or f"{operation} {_shape(claim, run)}", *claim.related]]


def fingerprint_of(cause: str) -> str:
    return hashlib.sha256(cause.encode(errors="replace")).hexdigest()[:16]


def _shape(claim: Claim, run: Run) -> str:
    """What was sent and what failed, without the words and names that a writer may choose freely."""
    scenario = claim.scenario
    names = {name: f"v{index}" for index, name in enumerate(n for step in scenario.all_steps for n in step.binds)}
    derived = {"undo", "encoding"}  # the runner fills these in
    steps = [step.renamed(names).model_dump(exclude=derived, exclude_defaults=True) for step in scenario.all_steps]
    failed = expressions.rename(run.violations[0].expectation.holds, names)
    return json.dumps([steps, failed], sort_keys=True, default=str)

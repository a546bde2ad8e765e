"""A person's scenario is stored and exported as it is written, so it must not spell out a secret."""

from __future__ import annotations

import re

from explorer.core.errors import InputError
from explorer.core.json_paths import scalars_in
from explorer.core.secrets import Secrets
from explorer.scenario import templates
from explorer.scenario.model import Scenario

_ADVICE = "Write ${actor.NAME.password} or ${actor.NAME.token} in its place."


def require_no_secret(scenario: Scenario, secrets: Secrets, place: str) -> None:
    sent = [[step.let, step.request, step.payload] for step in scenario.all_steps]
    texts = [part for _, value in scalars_in(sent) for part in templates.split(str(value)) if isinstance(part, str)]
    quoted = [text for source in scenario.sources() for text in re.findall(r"""["']([^"']+)["'](?!\])""", source)]
    if any(map(secrets.is_spelt_out_in, [*texts, *quoted])):
        raise InputError(f"{place} holds an actor's secret, which would be saved with it. {_ADVICE}")

"""What an audit of the demo API needs: its config, tokens, checklist and that checklist's scenarios."""

from pathlib import Path
from typing import Any

import yaml

from explorer.scenario.fixture import Fixture, Use, expand
from explorer.scenario.model import Scenario

CONFIG_FILE = Path(__file__).with_name("explorer.toml")
CHECKLIST_FILE = Path(__file__).with_name("checklist.md")
SCENARIOS_FILE = Path(__file__).with_name("scenarios.yaml")

# Public on purpose: they open nothing but a throwaway library on loopback.
TOKENS = {
    "DEMO_ALICE_TOKEN": "demo-alice-7c1f09b2e4",
    "DEMO_BOB_TOKEN": "demo-bob-52d8a6f031",
    "DEMO_LIBRARIAN_TOKEN": "demo-librarian-e93b47c5d0",
}


def variables(url: str) -> dict[str, str]:
    """The environment with which audits and exported tests reach a demo API."""
    return {"EXPLORER_BASE_URL": url, "EXPLORER_CONFIG": str(CONFIG_FILE), **TOKENS}


def intro(model: str | None) -> str:
    stored = "The demo runs its checklist's stored, model-written scenarios against the live library."
    return f"{stored} {f'{model} explores too.' if model else 'No model is in use.'}"


def stored_scenarios() -> dict[str, list[Scenario]]:
    """The model-written scenarios for each item of the checklist, by the item's text."""
    return read_scenarios(SCENARIOS_FILE)


def causes() -> dict[str, str]:
    """For an item, the probes' name for the bug that breaks it, so that the demo does not file one bug twice."""
    return dict(yaml.safe_load(SCENARIOS_FILE.read_text(encoding="utf-8"))["causes"])


def read_scenarios(*paths: Path) -> dict[str, list[Scenario]]:
    """The scenarios under each of the files' `items`, with `given` expanded. The files share their `fixtures`."""
    files = [yaml.safe_load(path.read_text(encoding="utf-8")) for path in paths]
    fixtures = {data["name"]: Fixture.model_validate(data) for file in files for data in file.get("fixtures", [])}
    return {
        item: [_expanded(data, fixtures) for data in scenarios]
        for file in files
        for item, scenarios in file["items"].items()
    }


def _expanded(data: dict[str, Any], fixtures: dict[str, Fixture]) -> Scenario:
    given = [Use.model_validate(use) for use in data.get("given", [])]
    rest = {key: value for key, value in data.items() if key != "given"}
    return Scenario.model_validate(rest | {"setup": [*expand(given, fixtures), *data.get("setup", [])]})

"""Making findings, and running exported tests the way their users do."""

import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from ruff import find_ruff_bin

from explorer.records.model import Finding, Run, Verdict
from explorer.scenario.model import Scenario


def finding_for(scenario, **fields):
    scenario = Scenario.model_validate(scenario)
    usual = {"title": "It does not hold", "operation": "GET /", "severity": "medium", "kind": "rule", "origin": "agent"}
    evidence = {"evidence": Run(verdict=Verdict.VIOLATED), "seen": 3, "rounds": 3}
    return Finding(scenario=scenario, **usual | evidence | {"fingerprint": scenario.title} | fields)


@dataclass
class Results:
    """`outcomes` and `messages` go by the name of the test function."""

    outcomes: dict
    messages: dict
    output: str


def run_exported(folder, *options, **variables):
    """Run pytest in a subprocess. An outcome is passed, failed (by assertion), broken, error or skipped."""
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch, "junit.xml")
        done = subprocess.run(
            [sys.executable, "-B", "-m", "pytest", "-p", "no:cacheprovider", f"--junitxml={report}", *options, folder],
            cwd=scratch,
            env={k: v for k, v in os.environ.items() if not k.startswith(("PYTEST_", "EXPLORER_", "CI"))}
            | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
            | variables,
            capture_output=True,
            text=True,
            check=False,
        )
        assert report.exists(), done.stdout + done.stderr
        cases = {case.get("name"): case for case in ElementTree.parse(report).iter("testcase")}
        messages = {name: " ".join(part.get("message", "") for part in case) for name, case in cases.items()}
        output = done.stdout + done.stderr + report.read_text()
    return Results({name: _outcome(case) for name, case in cases.items()}, messages, output)


def _outcome(case):
    if (failure := case.find("failure")) is not None:
        return "failed" if failure.get("message", "").startswith(("assert", "AssertionError")) else "broken"
    return next((tag for tag in ("error", "skipped") if case.find(tag) is not None), "passed")


def under_our_ruff_settings(folder):
    """They are stricter than ruff's defaults."""
    pyproject = Path(__file__).parents[2] / "pyproject.toml"
    (folder / "ruff.toml").write_text(f"extend = '{pyproject}'")
    return folder


def ruff_complaints(folder, *options):
    """What ruff says of a folder, under the settings that apply there."""
    commands = [
        [find_ruff_bin(), *command, "--no-cache", *options, folder] for command in (["check"], ["format", "--diff"])
    ]
    runs = [subprocess.run(command, capture_output=True, text=True, check=False) for command in commands]
    return "".join(run.stdout + run.stderr for run in runs if run.returncode)

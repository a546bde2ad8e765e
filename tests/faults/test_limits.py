"""Input past a limit is refused with one clear message, in a process that has 1 GB of address space."""

import json
import subprocess
import sys
from pathlib import Path

from tests.support.commands import with_model
from tests.support.fake_messages import FakeMessages, calls, last_results
from tests.support.notebook import Notebook, finish, spawn

CAP = {"AS": 2**30}
ENDLESS = None  # a sparse file that is far larger than the cap
ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60))
CASES = {
    "huge config": ("--config", ENDLESS, "over the limit of 1 MB"),
    "deep config": ("--config", "exclude = " + "[" * 100_000, "nested"),
    "huge checklist": ("--checklist", ENDLESS, "over the limit of 1 MB"),
    "long checklist": ("--checklist", "".join(f"- Rule {n}\n" for n in range(5001)), "over 5,000 items"),
    "huge description": ("--spec", ENDLESS, "over the limit of 100 MB"),
    "deep JSON": ("--spec", "[" * 10**6, "limit of 200 levels"),
    "deep YAML": ("--spec", "a: " + "[" * 300, "limit of 200 levels"),
    "YAML aliases": ("--spec", ALIASES, "expand to over 100 MB"),
    "huge docs": ("--docs", ENDLESS, "over the limit of 1 MB"),
}
# One process serves all cases, since it is slow to start.
RUN_EACH = f"""
import json, resource, sys
from click.testing import CliRunner
from explorer.cli import main

resource.setrlimit(resource.RLIMIT_AS, ({CAP["AS"]}, {CAP["AS"]}))
results = {{}}
for name, arguments in json.loads(sys.argv[1]).items():
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    results[name] = result.exit_code, result.output
print(json.dumps(results))
"""


def test_a_file_past_a_limit():
    for name, (_, text, _) in CASES.items():
        with Path(f"{name}.txt").open("w") as file:
            file.truncate(2**32) if text is ENDLESS else file.write(text)
    commands = {name: ["audit", option, f"{name}.txt"] for name, (option, _, _) in CASES.items()}
    with Notebook() as api:
        api.configure()
        command = [sys.executable, "-B", "-c", RUN_EACH, json.dumps(commands)]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    results = json.loads(done.stdout)
    for name, (_, _, message) in CASES.items():
        code, output = results[name]
        assert code == 2, f"{name}: {output}"
        assert message in output and "Traceback" not in output, name


def test_a_scenario_past_a_limit():
    read = {"request": "GET /status"}
    refusals = {
        "at most 100": [read] * 101,
        "less than or equal to 60": [read | {"times": 10**9}],
        "over 4000 characters": [read | {"until": "1 + " * 2000 + "1"}],
        "over 2 MB": [{"request": "POST /notes", "body": ["${'a' * 999999}"] * 3}],
        "too": [{"request": "POST /notes", "body": "${'a' * 10 ** 12}"}],
    }
    script = [calls(*(("send", {"steps": steps}) for steps in refusals.values()))]
    with FakeMessages(script) as fake, Notebook() as api:
        api.configure()
        finish(spawn("audit", "--no-probes", *with_model(fake), limits=CAP))
    for message, result in zip(refusals, last_results(fake.requests[1]), strict=True):
        assert message in result
    assert api.sent("POST") == []

"""`explorer run`, and scenarios that a person writes for audits."""

import re
from pathlib import Path

import pytest

from explorer.demo.bugs import Bug
from explorer.demo.kit import TOKENS
from tests.support.commands import explorer, explorer_json

MANUAL = (Path(__file__).parents[2] / "docs/scenarios.md").read_text(encoding="utf-8")
EXAMPLE = re.search(r"```yaml\n(.*?)```", MANUAL, re.DOTALL)[1]
MISSING = "title: A missing book is not found\nsteps:\n  - {as: alice, request: GET /books/987654, status: 404}\n"
OWN_BOOK = """title: A new book can be read
given: [book]
steps: [{id: read, as: alice, request: "GET /books/${book['id']}"}]
expect: ["read['id'] == book['id']"]
"""


def run(text, *options):
    Path("own.yaml").write_text(text)
    return explorer("run", "own.yaml", *options)


def test_the_manuals_example_holds_and_finds_its_bug_with_the_maps_fixtures(library):
    library()
    assert run(EXAMPLE).exit_code == 0
    library(Bug.LAST_COPY_RACE)
    result = run(EXAMPLE)
    assert (result.exit_code, "Learning" in result.stderr) == (1, False)
    assert [(row["origin"], row["kind"]) for row in explorer_json("findings")] == [("person", "race")]
    explorer("confirm", "--all")
    assert explorer("run", "tests/regression", "--fail-on", "new").exit_code == 0
    assert len(explorer_json("findings", "--all")) == 1


def test_a_scenario_that_cannot_be_judged_is_no_pass(library):
    library()
    result = run(f"{MISSING}---\n{MISSING}expect: [\"step1['nothing'] == 1\"]")
    assert result.exit_code == 3
    assert re.search(r"held +1\. .*\nblocked +2\. .*own.yaml, line 5: .*nothing", result.stdout)


@pytest.mark.parametrize(
    ("text", "line", "said"),
    [
        (MISSING.replace("request", "reqest"), 3, "Did you mean `request`?"),
        (MISSING.replace("GET /books/987654", "GET /books/${book['id']}"), 3, "needs quotes"),
        (MISSING.replace("alice", "alcie"), 3, "There is no actor `alcie`"),
        (MISSING.replace("404", "missing"), 3, "`status` is a code"),
        (MISSING.replace(", status: 404", ""), 1, "needs `expect`"),
        (f"{MISSING}expects: []", 4, "Did you mean `expect`?"),
        (f"{MISSING}expect:\n  - step1.is_error\n  - nobody.is_error", 6, "reads `nobody`"),
        (f"{MISSING}expect:\n  - {{says: It fails, holds: step1 ==}}", 5, "step1 =="),
        (f"{MISSING}  - GET /books", 4, "A step is a table"),
        (f"{MISSING}---\n- 7", 5, "A scenario is a table"),
        (f"{MISSING}given: [buch]", 4, "There is no fixture `buch`"),
    ],
)
def test_a_mistake_gets_its_file_and_line(library, text, line, said):
    library()
    result = run(text, "--include", "GET /books*")
    assert result.exit_code == 2
    assert re.search(rf"own\.yaml, line {line}: .*{re.escape(said)}", result.output), result.output


def test_a_secret_that_is_spelt_out_is_refused_before_it_is_stored(library):
    library()
    token = TOKENS["DEMO_BOB_TOKEN"]
    result = run(MISSING.replace("as: alice", f"headers: {{Authorization: Bearer {token}}}"))
    assert (result.exit_code, "line 1 holds an actor's secret" in result.output) == (2, True)
    assert token.encode() not in b"".join(path.read_bytes() for path in Path("sessions").iterdir())


def test_a_keyless_checklist_says_how_to_give_an_item_a_scenario(library):
    library()
    Path("plan.md").write_text("- New books can be read\n")
    first = explorer("--checklist", "plan.md")
    assert (first.exit_code, "write one in explorer-checks/" in first.stdout) == (3, True)

    Path("explorer-checks").mkdir()
    Path("explorer-checks/own.yaml").write_text(f"{OWN_BOOK}item: new books can be read\n")
    second = explorer("--checklist", "plan.md")
    assert (second.exit_code, "held" in second.stdout) == (0, True), second.output

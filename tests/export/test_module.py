import ast
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from explorer.config.settings import Config
from explorer.core.errors import ScenarioError
from explorer.export.module import rounds_to_show
from explorer.export.suite import Suite
from explorer.scenario import templates
from tests.support.exported import finding_for, ruff_complaints

CONFIG = Config(url="http://127.0.0.1:1")
READ = {"id": "r", "request": "GET /a"}
HOSTILE = st.lists(st.sampled_from([*"\"'\\{}#\n\r\0\x1b\u202e\u2028é本 ", '"""', "word " * 30]), max_size=8).map(
    "".join
)


def rendered(steps=(READ,), holds="r.is_success", says="It holds", **fields):
    scenario = {"title": "A rule", "steps": steps, "expect": [{"says": says, "holds": holds}]}
    return Suite(Path(), CONFIG).source(finding_for(scenario | fields))


def test_a_plain_scenario_reads_like_a_written_test():
    setup = {"id": "book", "as": "alice", "request": "POST /books", "body": {"title": "${unique()}"}}
    setup["undo"] = "DELETE /books/${book['id']}"
    read = {"id": "read", "as": "bob", "request": "GET /books/${book['id']}"}
    source = rendered([read], "read.status_code == 404", "Bob is refused", title="Books are private", setup=[setup])
    assert re.sub(r"# \w{8}\n", "# KEY\n", source).endswith('''
@setup_fixture  # KEY
def book(alice):
    made = alice.post("/books", json={"title": unique()})
    undo(made, lambda: alice.delete(f"/books/{segment(made.json()['id'])}"))
    return made


@api_test
def test_books_are_private(bob, book):
    """Bug: It does not hold"""
    read = bob.get(f"/books/{segment(book.json()['id'])}")
    assert read.status_code == 404, "Bob is refused"
''')


def test_copies_share_a_fresh_value_unless_they_use_the_index():
    shared = rendered([READ | {"times": 2, "query": {"q": "${unique()}"}}], "len(r) == 2")
    assert 'r_params = {"q": unique()}\n    r = [anonymous.get("/a", params=r_params) for _ in range(2)]' in shared
    own = rendered([READ | {"times": 2, "query": {"q": "${unique(str(n))}"}}], "len(r) == 2")
    assert 'params={"q": unique(str(n))}) for n in range(2)]' in own


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(text=HOSTILE)
def test_hostile_text_stays_text(text):
    step = READ | {"body": {text: templates.escape(text + "\ud800")}}
    scenario = {"title": text[:300] or "?", "steps": [step], "expect": [{"says": f"{text}!", "holds": "r.text"}]}
    source = Suite(Path(), CONFIG).source(finding_for(scenario, title=text))
    tree = ast.parse(source)
    assert source.replace("\n", "").isprintable()
    assert [type(node) for node in tree.body] == [ast.ImportFrom, ast.Assign, ast.FunctionDef]
    assert [type(node) for node in tree.body[-1].body] == [ast.Expr, ast.Assign, ast.Assert]
    constants = {node.value for node in ast.walk(tree) if isinstance(node, ast.Constant)}
    assert {text, f"{text}!", text + "\ud800"} <= constants


@pytest.mark.parametrize(
    "settings", ["", 'line-length = 100\nformat.quote-style = "single"\nlint.select = ["E", "F", "I", "B", "SIM", "S"]']
)
def test_expectations_as_models_write_them_pass_ruff_under_the_projects_settings(tmp_path, settings):
    expectations = [
        "r['a'] == true and r['b'] != null",
        "not 'a' in r and not r['b'] == 1",
        "200 == r.status_code",
        "r.status_code == 400 or r.status_code == 422",
        "r.status_code >= 400 and r.status_code < 500",
        "r.status_code in (400, 422) and 'a' in r.keys()",
        "all(x['a'] > 0 for x in r) and len({x['id'] for x in r}) == len(r)",
        "[l for l in r if l['id'] == 1][0]['name'] == 'Ünï \u2019'",
        "all(a <= b for a, b in zip(r, r[1:]))",
        "sorted(list(r))[0] == [x for x in r] + [1]",
        "set(['a']) <= set(r) and (isinstance(r['a'], int) or isinstance(r['a'], float))",
        " and ".join(f"r['a rather long key number {i}'] == {i}" for i in range(5)),
    ]
    long = {"id": "Unused", "request": "PUT /a/${'#'}", "body": {"a": "x" * 300, "b": ["many words " * 20, 1e100]}}
    scenario = {"title": "A long rule " * 20, "steps": [long, READ]}
    findings = [
        finding_for(scenario | {"expect": [{"says": "It holds " * index * 2, "holds": holds}]}, fingerprint=holds)
        for index, holds in enumerate(expectations)
    ]
    (tmp_path / "ruff.toml").write_text(settings)
    Suite(tmp_path / "tests", CONFIG).save_all(findings)
    assert ruff_complaints(tmp_path) == ""


def test_a_field_that_the_config_lacks_is_named():
    with pytest.raises(ScenarioError, match=r"actor\.carol\.password"):
        rendered(holds="r.text == actor.carol.password")


@pytest.mark.parametrize(("seen", "rounds", "tries"), [(100, 100, 5), (3, 3, 10), (5, 10, 23), (1, 20, 60), (0, 0, 60)])
def test_a_rarer_race_gets_more_rounds(seen, rounds, tries):
    assert rounds_to_show(seen, rounds) == tries

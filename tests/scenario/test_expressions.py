import ast
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from explorer.client.messages import Response
from explorer.core.errors import ScenarioError
from explorer.scenario import expressions, templates
from explorer.scenario.evaluation import Scope
from explorer.scenario.expressions import Kind

repeatable = settings(derandomize=True, deadline=None, database=None, max_examples=150)
ATOMS = ["r", "rs", "x", "0", "-1", "2.5", "1e999", "'id'", "b'a'", "null", "[]", "{}", "str", "actor.a.b"]
FORMS = [
    *(f"(@ {operator} @)" for operator in ["+", "*", "/", "%", "**", "|", "<", "in", "and"]),
    *(f"{name}({arguments})" for name in sorted(expressions.FUNCTIONS) for arguments in ("@", "@, @")),
    *(f"(@).{name}(@)" for name in sorted(expressions.METHODS)),
    *["(@)[@]", "(@)[@:]", "[@ for x in @]", "{@: 1 for x, y in @}", "{@, @}", "{**(@)}", "(@).headers"],
]
OUTSIDE = [
    "open('f')", "eval('1')", "getattr(r, 'request')", "__import__('os')", "r.__class__", "r.request", "(lambda: 1)()",
    "'{0.request}'.format(r)", "f'{r}'", "(y := 1)", "[*rs]", "(1 << 9)", "sorted(rs, key=str)", "dict(**r)", "actor",
    "[1 for r.text in rs]", "[1 for actor.a.b in rs]", "rs[0]()", "...", "1j", "0x" + "f" * 1100,
]  # fmt: skip


def filled(form, first, second):
    return form.replace("@", first, 1).replace("@", second, 1)


sources = st.recursive(
    st.sampled_from(ATOMS), lambda inner: st.builds(filled, st.sampled_from(FORMS), inner, inner), max_leaves=5
)


def scope():
    made = Scope({"r": Kind.RESPONSE, "rs": Kind.RESPONSES}, lambda actor, field: f"{actor}-{field}", lambda _: None)
    answer = Response(201, json={"id": 7, "tags": ["a", "b"], "note": "${1 + 1}"})
    made.values |= {"r": answer, "rs": [answer, Response(409, json={"id": 8})], "x": 3}
    return made


@pytest.mark.parametrize(
    ("source", "value"),
    [
        ("r['id'] + x", 10),
        ("'tags' in r and r.get('gone') == null", True),
        ("sum(one.is_success for one in rs)", 1),
        ("[one['id'] for _, one in enumerate(rs)]", [7, 8]),
        ("sum([r['tags'], ['c']], [])", ["a", "b", "c"]),
        ("len(sum([[1]] * 100000, []))", 100000),
        ("actor.alice.name", "alice-name"),
        ("['a1'.isalpha(), 'a1'.isalnum(), 'é'.isascii(), 'a1'.islower()]", [False, True, False, True]),
        ("'a-b-c'.replace('-', '\\n', 1).splitlines()", ["a", "b-c"]),
    ],
)
def test_values(source, value):
    assert scope().evaluate(source) == value


def test_shorthands_become_plain_python():
    plain = expressions.plain("all(t != null for t in r['tags'])", {"r": Kind.RESPONSE})
    assert ast.unparse(plain) == "all([t != None for t in r.json()['tags']])"


def test_an_explanation_gives_the_deciding_values():
    assert scope().explain("r.status_code == 400") == ["r.status_code is 201"]


@pytest.mark.parametrize("source", OUTSIDE, ids=lambda source: source[:30])
def test_what_is_not_listed_is_refused(source):
    with pytest.raises(ScenarioError):
        expressions.parse(source)


@repeatable
@given(st.sampled_from([form for form in FORMS if form.count("@") == 2]), st.sampled_from(OUTSIDE), sources)
def test_what_is_not_listed_cannot_hide_in_what_is(form, outside, other):
    with pytest.raises(ScenarioError):
        scope().evaluate(filled(form, other, outside))


@pytest.mark.parametrize(
    "source",
    [
        "9 ** 9 ** 9",
        "'a' * 10 ** 9",
        "range(10 ** 9)",
        "('a' * 999999).replace('a', 'b' * 999999)",
        "letters(10 ** 8)",
        "'%999999999d' % 1",
        "round(1, -10 ** 9)",
        "[['a' * 999999] * 999]",
        "[1 for a in range(999) for b in range(999)]",
        "['b' in text for text in ['a' * 999999] for _ in range(9000)]",
        "-" * 100 + "1",
    ],
)
def test_work_is_bounded(source):
    with pytest.raises(ScenarioError):
        scope().evaluate(source)


@repeatable
@given(sources | st.text())
def test_any_expression_gives_a_value_or_a_scenario_error(source):
    with suppress(ScenarioError):
        scope().evaluate(source)
        assert expressions.parse(ast.unparse(expressions.plain(source, scope().kinds)))
        scope().explain(source)


@pytest.mark.parametrize(
    ("template", "value"),
    [
        ({"a": ["${r['id']}"]}, {"a": [7]}),
        ("/books/${r['id']}/${x}", "/books/7/3"),
        ("${ {'a': '}'}['a'] }", "}"),
        ("$${x}", "${x}"),
        ("${r['note']}", "${1 + 1}"),
    ],
)
def test_templates(template, value):
    assert templates.render(template, scope().evaluate) == value


@repeatable
@given(st.lists(st.sampled_from(["$", "${", "}", "{", "x", "'", "#", "\n", "\0", "\ud800"])).map("".join))
def test_any_text_survives_escaping_and_fails_only_as_a_scenario_error(text):
    assert templates.render(templates.escape(text), scope().evaluate) == text
    with suppress(ScenarioError):
        templates.render(text, scope().evaluate)
        templates.rename(text, {"x": "y"})


def test_renaming_spares_literals_and_loop_variables():
    assert templates.rename("$${a} ${[a for a in a]}", {"a": "b"}) == "$${a} ${[a for a in b]}"


def test_a_substituted_expression_keeps_its_meaning():
    source = expressions.substitute("[x + total for x in [1]] + [total * 2]", {"total": "x + 1"})
    assert scope().evaluate(source) == [5, 8]


@pytest.mark.parametrize("value", [{"a": ["${x}", "${x, 1}!$${", "", None, 2.5]}, "${r['id']}/${x}", True])
def test_a_template_as_an_expression_gives_what_it_renders_as(value):
    assert scope().evaluate(templates.as_expression(value)) == templates.render(value, scope().evaluate)


def test_an_explanation_skips_constants_and_points_into_long_lists():
    scope = Scope({}, lambda *_: "", lambda _: None)
    scope.values["prices"] = [1] * 30 + [9, 2]
    assert scope.explain("set(prices) == set()") == ["set(prices) is {1, 2, 9}"]
    assert scope.explain("prices == sorted(prices)")[0] == "they first differ at [30]: 9 and 2"

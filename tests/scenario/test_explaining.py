import pytest

from explorer.client.messages import Response
from explorer.scenario.evaluation import Scope
from explorer.scenario.expressions import Kind


def explain(source, **bodies):
    scope = Scope(dict.fromkeys(bodies, Kind.RESPONSE), lambda *_: "", lambda _: None)
    scope.values |= {name: Response(200, json=body) for name, body in bodies.items()}
    assert not scope.evaluate(source)
    return scope.explain(source)


@pytest.mark.parametrize(
    ("source", "lines"),
    [
        ("r.is_success and r['n'] > 5 and r['gone']", ["(r.json()['n'] > 5) is False", "r.json()['n'] is 2"]),
        ("r['n'] and r['ok']", ["r.json()['ok'] is False"]),
        ("r.is_error or (r['n'] and r['ok'])", ["r.status_code is 200", "r.json()['ok'] is False"]),
        ("all(x > 0 and x < 5 for x in r['sizes'])", ["(x < 5) is False", "x is 7"]),
        (
            "r['n'] and r['password'] == 1",
            ["(r.json()['password'] == 1) is False", "r.json()['password'] is '[secret]'"],
        ),
    ],
)
def test_only_the_false_part_of_a_condition_is_shown(source, lines):
    assert explain(source, r={"n": 2, "ok": False, "sizes": [1, 7, 9], "password": "hunter2"}) == lines


@pytest.mark.parametrize(
    ("a", "b", "place", "values"),
    [
        ({"same": 1, "in": [{"n": 1}]}, {"same": 1, "in": [{"n": 2}]}, "['in'][0]['n']", ("1", "2")),
        ({"same": 1}, {"same": 1, "new": None}, "['new']", ("missing", "None")),
        ([{"n": 1}, {"n": 2}, {"n": 3}], [{"n": 1}, {"n": 3}], "[1]", ("{'n': 2}", "{'n': 3}")),
        ({"password": "one"}, {"password": "two"}, "['password']", ("'[secret]'", "'[secret]'")),
    ],
)
def test_unequal_records_show_only_the_fields_that_differ(a, b, place, values):
    assert explain("a == b", a=a, b=b) == [f"a.json(){place} is {values[0]}", f"b.json(){place} is {values[1]}"]


def test_an_item_of_a_secret_list_is_not_shown():
    assert "1234" not in str(explain("all(x > 0 and x < 5 for x in r['pin'])", r={"pin": [1234]}))


def test_many_differences_are_cut_short():
    lines = explain("a == b", a=dict.fromkeys("abcdefgh", 1), b=dict.fromkeys("abcdefgh", 2))
    assert (len(lines), lines[-1]) == (13, "more fields differ")

import pytest

from explorer.spec import prose, values
from explorer.spec.validation import violations
from tests.spec.documents import with_paths


@pytest.mark.parametrize(
    ("name", "schema"),
    [
        ("code", {"type": "string", "pattern": "^[A-Z]{2}-[0-9]{6}$"}),
        ("code", {"type": "string", "pattern": "^[A-Z0-9]{4,16}$", "examples": ["not valid"]}),
        ("contact", {"type": "string", "format": "email"}),
        ("isbn", {"type": "string", "pattern": "^[0-9]{13}$"}),
        ("name", {"type": "string", "minLength": 30, "maxLength": 32}),
        ("handle", {"type": "string", "maxLength": 8}),
    ],
)
def test_text_is_valid_and_fresh(name, schema):
    samples = {values.sample(values.options(name, schema)[0]) for _ in range(5)}
    assert len(samples) == 5
    assert [violations(schema, sample, "request", formats=True) for sample in samples] == [[]] * 5


@pytest.mark.parametrize(
    ("name", "schema", "first"),
    [
        ("size", {"type": "integer", "exclusiveMinimum": 10, "multipleOf": 5}, 15),
        ("seats", {"type": "integer", "maximum": 6}, 6),
        ("level", {"type": "integer", "minimum": 3, "examples": [0]}, 3),
        ("mode", {"enum": [None, "${a}", "b"]}, "$${a}"),
        ("startsOn", {"type": "string"}, "${today(1)}"),
        ("end_at", {"type": "string", "format": "date-time"}, "${today(4)}T10:00:00Z"),
    ],
)
def test_the_first_value_is_plausible(name, schema, first):
    assert values.options(name, schema)[0] == first


@pytest.mark.parametrize(
    ("kind", "text", "limits"),
    [
        ("integer", "Between 1 and 5.", {"minimum": 1, "maximum": 5}),
        ("integer", "At most 1,000.", {"maximum": 1000}),
        ("string", "Up to 80 characters.", {"maxLength": 80}),
        ("integer", "At most 100 for `small` ones.", {}),
        ("string", "A date such as 2020-01-31.", {}),
    ],
)
def test_limits_are_read_from_prose_only_where_they_are_unconditional(kind, text, limits):
    schema = {"type": kind, "description": text}
    assert prose.with_stated_limits(schema) == schema | limits


@pytest.mark.parametrize(
    ("text", "is_reserved"),
    [
        ("Administrators only.", True),
        ("Only the keeper can do this.", True),
        ("Requires the `admin` role.", True),
        ("Your own notes. Administrators see everyone's.", False),
        ("Only an admin or its author may do this.", False),
        ("Only an admin may post in another user's name (403).", False),
        ("Owner or admin only.", False),
    ],
)
def test_an_admin_rule_is_told_from_a_mention_of_admins(text, is_reserved):
    [operation] = with_paths({"/x": {"get": {"description": text}}}).operations
    assert bool(prose.admin_rule(operation, ["keeper"])) == is_reserved

import pytest

from explorer.spec.schemas import is_nullable, properties_of, types_of
from explorer.spec.validation import violations
from tests.spec.documents import ref


def broken(schema, value, direction="request", **options):
    return [(each.path, each.keyword) for each in violations(schema, value, direction, **options)]


@pytest.mark.parametrize(
    ("raw", "expected"),
    [
        ({"type": "string", "enum": ["a"], "nullable": True}, {"type": ["string", "null"], "enum": ["a", None]}),
        ({"type": "integer", "x-nullable": True}, {"type": ["integer", "null"]}),
        ({"anyOf": [{"type": "string"}, {"type": "null"}]}, {"type": ["string", "null"]}),
        ({"minimum": 0, "exclusiveMinimum": True, "exclusiveMaximum": False}, {"exclusiveMinimum": 0}),
        ({"example": 0}, {"examples": [0]}),
        ({"maxLength": "ten", "required": True, "type": "text"}, {}),
        ({"items": True, "additionalProperties": False}, {"items": {}, "additionalProperties": False}),
        (
            {"allOf": [{"type": "number", "maximum": 9}, {"type": "integer", "maximum": 5}]},
            {"type": "integer", "maximum": 5},
        ),
        ({"allOf": [{"pattern": "a"}, {"pattern": "b"}]}, {"pattern": "a", "allOf": [{"pattern": "b"}]}),
    ],
)
def test_normalising(posting, raw, expected):
    assert posting(raw).body.schema == expected


def test_a_use_does_not_change_the_component(posting):
    uses = {"plain": ref("Tag"), "maybe": {"allOf": [ref("Tag")], "nullable": True}}
    fields = properties_of(posting({"properties": uses}, Tag={"type": "string"}).body.schema)
    assert (is_nullable(fields["plain"]), is_nullable(fields["maybe"])) == (False, True)
    assert fields["plain"]["title"] == fields["maybe"]["title"] == "Tag"


def test_two_recursive_schemas_merge(posting):
    schema = posting(
        {"allOf": [ref("A"), ref("B")]},
        A={"required": ["a"], "properties": {"next": ref("A")}},
        B={"required": ["b"], "properties": {"next": ref("B")}},
    ).body.schema
    value = {"a": 1, "b": 1, "next": {"a": 1, "b": 1, "next": {"a": 1}}}
    assert broken(schema, value) == [(("next", "next"), "required")]


def test_a_parent_may_list_the_children_that_inherit_from_it(posting):
    schema = posting(
        ref("Pet"),
        Pet={"required": ["kind"], "oneOf": [ref("Cat"), ref("Dog")]},
        Cat={"allOf": [ref("Pet"), {"required": ["purrs"]}]},
        Dog={"allOf": [ref("Pet"), {"required": ["barks"]}]},
    ).body.schema
    assert broken(schema, {"kind": "cat", "purrs": True}) == []
    assert broken(schema, {"kind": "cat"}) == [((), "oneOf")]


def test_schemas_that_are_only_themselves_end(posting):
    assert types_of(posting(ref("A"), A=ref("B"), B=ref("A")).body.schema) == set()
    schema = posting(ref("A"), A={"anyOf": [ref("A"), {"type": "string"}]}).body.schema
    assert types_of(schema) == {"string"}
    assert broken(schema, "text") == []


def test_a_very_long_chain_of_references(posting):
    chain = {f"S{n}": {"type": "object", "properties": {"next": ref(f"S{n + 1}")}} for n in range(3000)}
    assert broken(posting(ref("S0"), **chain).body.schema, {"next": {"next": 1}}) == [(("next", "next"), "type")]


def test_each_direction_requires_only_what_it_carries():
    schema = {"required": ["id", "pin"], "properties": {"id": {"readOnly": True}, "pin": {"writeOnly": True}}}
    assert broken(schema, {"pin": 1}, "request") == broken(schema, {"id": 1}, "response") == []
    assert broken(schema, {"id": 1}, "request") == broken(schema, {"pin": 1}, "response") == [((), "required")]


def test_formats_are_checked_on_request():
    schema = {"items": {"format": "date"}}
    assert (broken(schema, ["soon"]), broken(schema, ["soon"], formats=True)) == ([], [((0,), "format")])


def test_a_nullable_choice_takes_null(posting):
    choice = {"type": "object", "nullable": True, "oneOf": [{"required": ["a"]}, {"required": ["b"]}]}
    schema = posting(choice).body.schema
    assert (broken(schema, None), broken(schema, {})) == ([], [((), "oneOf")])


@pytest.mark.parametrize(
    ("schema", "value"),
    [({"type": "integer", "pattern": "("}, "x"), ({"$ref": "urn:elsewhere"}, 1), ({"minLength": 1}, "\ud800")],
)
def test_what_cannot_be_judged_has_no_violations(schema, value):
    assert broken(schema, value) == []


def test_a_message_about_a_long_value_keeps_its_reason():
    [violation] = violations({"maxLength": 3}, "x" * 9000, "response")
    assert len(violation.message) < 300
    assert "3 characters" in violation.message

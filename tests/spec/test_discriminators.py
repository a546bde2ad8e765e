import pytest

from explorer.spec.model import Description
from explorer.spec.outline import outline
from explorer.spec.schemas import properties_of
from explorer.spec.validation import violations
from tests.spec.documents import ref


def tag(schema):
    assert "kind" in schema["required"]
    field = properties_of(schema)["kind"]
    return field.get("const", field.get("enum"))


CARD, CASH = {"properties": {"number": {"type": "string"}}}, {"properties": {"kind": {"type": "string"}}}
PAYMENT = {"properties": {"kind": {"type": "string"}}, "discriminator": {"propertyName": "kind"}}
HEIRS = {"Card": {"allOf": [ref("Payment"), CARD]}, "Cash": {"allOf": [ref("Payment")], "required": ["coins"]}}


@pytest.mark.parametrize("choice", ["oneOf", "anyOf"])
@pytest.mark.parametrize(
    ("mapping", "tags"),
    [
        ({}, ["Card", "Cash"]),
        ({"card": ref("Card")["$ref"], "cash": "Cash"}, ["card", "cash"]),
        ({"visa": "Card", "amex": "./Card.yaml"}, [["visa", "amex"], "Cash"]),
    ],
)
def test_each_branch_carries_its_tag(posting, choice, mapping, tags):
    raw = {choice: [ref("Card"), ref("Cash")], "discriminator": {"propertyName": "kind", "mapping": mapping}}
    schema = posting(raw, Card=CARD, Cash=CASH).body.schema
    assert [tag(branch) for branch in schema[choice]] == tags
    assert "kind" not in schema[choice][0].base["properties"]
    assert violations(schema, {"number": "1"}, "response") == violations(schema, {"kind": "x"}, "response") == []


def test_a_branch_keeps_to_its_own_values(posting):
    card, cash = ({"properties": {"kind": field}} for field in ({"const": "c"}, {"enum": ["card", "cash"]}))
    raw = {"oneOf": [ref("Card"), ref("Cash")], "discriminator": {"propertyName": "kind"}}
    operation = posting(raw, Card=card, Cash=cash)
    assert [tag(branch) for branch in operation.body.schema["oneOf"]] == ["c", "cash"]
    assert 'Card | Cash(kind="cash")' in outline([operation])


@pytest.mark.parametrize("listed", [{}, {"oneOf": [ref("Card"), ref("Cash")]}])
def test_heirs_are_tagged_through_their_parent_and_alone(posting, listed):
    uses = {"properties": {"any": ref("Payment"), "card": ref("Card")}}
    schema = posting(uses, Payment=PAYMENT | listed, **HEIRS).body.schema
    fields = properties_of(schema)
    assert [tag(branch) for branch in fields["any"]["oneOf"]] == ["Card", "Cash"]
    assert tag(fields["card"]) == "Card"
    assert violations(schema, {"any": {"kind": "Cheque"}, "card": {}}, "response") == []


def test_swagger_2_names_only_the_property():
    parent = {"$ref": "#/definitions/Payment"}
    definitions = {"Payment": PAYMENT | {"discriminator": "kind"}, "Card": {"allOf": [parent, CARD]}}
    paths = {"/pay": {"post": {"parameters": [{"in": "body", "schema": parent}]}}}
    [operation] = Description({"swagger": "2.0", "paths": paths, "definitions": definitions}).operations
    assert [tag(branch) for branch in operation.body.schema["oneOf"]] == ["Card"]

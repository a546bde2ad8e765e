from explorer.spec.drift import compare, snapshot
from explorer.spec.model import Description


def described(schemas, path="/nodes/{id}", others=()):
    content = {"content": {"application/json": {"schema": {"$ref": "#/components/schemas/N0"}}}}
    paths = {path: {"put": {"requestBody": content, "responses": {"200": content}}}}
    paths |= {other: {"get": {}} for other in others}
    return snapshot(Description({"openapi": "3.1.0", "paths": paths, "components": {"schemas": schemas}}))


def node(required=(), **properties):
    children = {"type": "array", "items": {"$ref": "#/components/schemas/N0"}}
    return {"N0": {"type": "object", "required": list(required), "properties": {"children": children, **properties}}}


def test_operations_and_fields_of_a_cyclic_schema_are_compared():
    old = described(node(name={"type": "string"}, size={"type": "integer"}), others=["/old"])
    place = {"type": "object", "readOnly": True, "properties": {"x": {"type": "number"}}}
    new = described(node(["size"], size={"type": "integer", "maximum": 5}, place=place), others=["/new"])
    assert list(map(str, compare(old, new))) == [
        "removed GET /old",
        "removed PUT /nodes/{id} body.name (string)",
        "changed PUT /nodes/{id} body.size (integer -> required integer maximum=5)",
        "removed PUT /nodes/{id} response.name (string)",
        "added PUT /nodes/{id} response.place (object)",
        "changed PUT /nodes/{id} response.size (integer -> required integer maximum=5)",
        "added GET /new",
    ]


def test_prose_and_order_are_no_change():
    old = described(node(a={"enum": [1, 2]}, b={"type": "string"}))
    assert compare(old, described(node(b={"type": "string", "description": "New"}, a={"enum": [2, 1]}))) == []


def test_a_renamed_path_parameter_is_the_same_operation():
    changes = compare(described(node()), described(node(), path="/nodes/{key}"))
    assert [(change.kind, change.field) for change in changes] == [("removed", "path.id"), ("added", "path.key")]


def test_a_densely_cyclic_graph_stays_small():
    links = {f"n{n}": {"$ref": f"#/components/schemas/N{n}"} for n in range(20)}
    found = described({f"N{n}": {"type": "object", "properties": links} for n in range(20)})
    assert 400 < len(found["PUT /nodes/{id}"]) < 4000

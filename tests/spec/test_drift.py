from explorer.spec.drift import compare, snapshot
from tests.spec.documents import ref, with_paths


def snapshot_of(schemas, path="/nodes/{id}", others=()):
    content = {"content": {"application/json": {"schema": ref("N0")}}}
    paths = {path: {"put": {"requestBody": content, "responses": {"200": content}}}}
    paths |= {other: {"get": {}} for other in others}
    return snapshot(with_paths(paths, components={"schemas": schemas}))


def node(required=(), **properties):
    children = {"type": "array", "items": ref("N0")}
    return {"N0": {"type": "object", "required": list(required), "properties": {"children": children, **properties}}}


def test_operations_and_fields_of_a_cyclic_schema_are_compared():
    old = snapshot_of(node(name={"type": "string"}, size={"type": "integer"}), others=["/old"])
    place = {"type": "object", "readOnly": True, "properties": {"x": {"type": "number"}}}
    new = snapshot_of(node(["size"], size={"type": "integer", "maximum": 5}, place=place), others=["/new"])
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
    old = snapshot_of(node(a={"enum": [1, 2]}, b={"type": "string"}))
    assert compare(old, snapshot_of(node(b={"type": "string", "description": "New"}, a={"enum": [2, 1]}))) == []


def test_a_renamed_path_parameter_is_the_same_operation():
    changes = compare(snapshot_of(node()), snapshot_of(node(), path="/nodes/{key}"))
    assert [(change.kind, change.field) for change in changes] == [("removed", "path.id"), ("added", "path.key")]


def test_a_densely_cyclic_graph_stays_small():
    links = {f"n{n}": ref(f"N{n}") for n in range(20)}
    found = snapshot_of({f"N{n}": {"type": "object", "properties": links} for n in range(20)})
    assert 400 < len(found["PUT /nodes/{id}"]) < 4000

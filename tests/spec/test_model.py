import copy

import pytest

from explorer.spec.model import Description
from explorer.spec.outline import outline
from explorer.spec.validation import violations

SHOP = {
    "openapi": "3.2.0",
    "info": {"title": "Shop", "description": "Sells."},
    "tags": [{"name": "Orders", "description": "Never deleted."}],
    "servers": [{"url": "https://{host}/v1", "variables": {"host": {"default": "shop.example"}}}],
    "security": [{"token": []}],
    "paths": {
        "/orders/{id}/{line}": {
            "parameters": [{"name": "q", "in": "query"}, {"name": "id", "in": "path", "schema": {"type": "integer"}}],
            "put": {
                "parameters": [{"name": "q", "in": "query", "required": True, "schema": {}, "example": "x"}],
                "requestBody": {
                    "content": {
                        "text/xml": {},
                        "application/vnd.shop+json": {
                            "schema": {"$ref": "#/components/schemas/Order"},
                            "examples": {"one": {"value": {"n": 1}}},
                        },
                    }
                },
                "responses": {
                    "201": {"content": {"*/*": {"schema": {"type": "array", "items": {"enum": ["a"]}}}}},
                    "2xx": {"description": "Other", "headers": {"Location": {"schema": {"type": "string"}}}},
                    "default": {"description": "Failed"},
                },
            },
            "query": {"security": []},
            "additionalOperations": {"COPY": {"security": [{}, {"token": []}]}},
        }
    },
    "components": {
        "securitySchemes": {"token": {"type": "http", "scheme": "Bearer"}},
        "schemas": {"Order": {"required": ["n"], "allOf": [{"properties": {"n": {"minimum": 1}}}]}},
    },
}


def test_openapi_3():
    shop = Description(SHOP)
    assert (shop.about, shop.servers) == ("Sells.\n\nOrders: Never deleted.", ["https://shop.example/v1"])
    assert shop.security_schemes["token"].type == "bearer"
    assert {each.method: each.security for each in shop.operations} == {
        "PUT": "required",
        "QUERY": "public",
        "COPY": "optional",
    }
    put = shop.operations[0]
    assert [(each.name, each.required, each.schema) for each in put.parameters] == [
        ("id", True, {"type": "integer"}),
        ("line", True, {"type": "string"}),
        ("q", True, {"examples": ["x"]}),
    ]
    assert (put.body.kind, put.body.schema["title"], put.body.examples) == ("json", "Order", [{"n": 1}])
    assert [put.response_for(status).description for status in (201, 204, 500)] == ["", "Other", "Failed"]
    assert put.success_schema["type"] == "array"


def test_swagger_2(load_file):
    description = load_file("""
        swagger: 2.0
        host: shop.example
        basePath: /v1
        paths:
          /a:
            put:
              parameters:
                - {name: ids, in: query, type: array, items: {type: integer}, collectionFormat: pipes}
                - {name: a, in: body, required: true, schema: {type: object}}
              responses: {200: {schema: {type: string}}}
            post:
              parameters: [{name: photo, in: formData, type: file, required: true}]
    """)
    put, post = description.operations
    assert (description.servers, put.security) == (["https://shop.example/v1"], "undeclared")
    assert [(each.name, each.style) for each in put.parameters] == [("ids", "pipe")]
    assert (put.body.kind, put.body.required, put.success_schema) == ("json", True, {"type": "string"})
    assert (post.body.kind, post.body.schema["required"]) == ("multipart", ["photo"])
    assert post.body.schema["properties"] == {"photo": {"type": "string", "format": "binary"}}


def test_an_empty_description_survives_storage():
    assert Description.restore(Description.empty().dump()).operations == []


def places(node, trail=()):
    children = node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ()
    for key, child in children:
        yield (*trail, key)
        yield from places(child, (*trail, key))


@pytest.mark.parametrize("junk", [None, 7, "x", True, [], [[]], {}, {"$ref": "#/gone"}])
def test_junk_inside_an_operation_or_component_leaves_the_others(junk):
    for *trail, last in places(SHOP):
        document = node = copy.deepcopy(SHOP)
        for key in trail:
            node = node[key]
        node[last] = junk
        operations = Description(document).operations
        assert len(operations) >= 2 or (["paths"] in ([last], trail))
        assert outline(operations).count("/orders/") == len(operations)
        for body in filter(None, (operation.body for operation in operations)):
            assert violations(body.schema, {"n": 1}, "request") == [] or "Order" in trail

"""Media types, servers and links."""

import pytest

from explorer.spec.model import Description
from tests.spec.documents import with_paths

PHOTO = {"schema": {"properties": {"photos": {"type": "array", "items": {"format": "binary"}}}}}


def offering(content):
    return with_paths({"/a": {"post": {"requestBody": {"content": content}}}}).operations[0]


@pytest.mark.parametrize(
    ("content", "chosen"),
    [
        ({"multipart/form-data": {}, "application/json": {}}, "application/json"),
        ({"application/json": PHOTO, "multipart/form-data": PHOTO}, "multipart/form-data"),
        ({"application/xml": {}, "text/csv": {}}, "text/csv"),
    ],
)
def test_the_choice_of_a_media_type(content, chosen):
    operation = offering(content)
    assert (operation.body.media_type, operation.unsupported) == (chosen, "")
    assert operation.body.other_media_types == [name for name in content if name != chosen]


def test_xml_alone_is_unsupported():
    assert "only XML" in offering({"text/xml": {}, "application/atom+xml; charset=utf-8": {}}).unsupported


def test_the_types_of_parts():
    body = offering({"multipart/form-data": {"encoding": {"photos": {"contentType": "image/*"}, "n": {}}}}).body
    assert body.part_types == {"photos": "image/*"}


def test_collection_formats():
    formats = {"a": None, "b": "multi", "c": "tsv", "d": "ssv"}
    parameters = [
        {"name": name, "in": location, "type": "array", "collectionFormat": style}
        for location in ("query", "formData")
        for name, style in formats.items()
    ]
    [operation] = Description({"swagger": "2.0", "paths": {"/a": {"post": {"parameters": parameters}}}}).operations
    assert [each.style for each in operation.parameters] == ["comma", "", "tab", "space"]
    assert operation.body.styles == {"a": "comma", "c": "tab", "d": "space"}


@pytest.mark.parametrize(
    ("server", "path", "is_supported"),
    [
        ("https://shop.example/v1/", "/b", True),
        ("https://shop.example/v1/files", "/files/b", True),
        ("/v1/files", "/files/b", True),
        ("/v1/../admin", "/b", False),
        ("https://shop.example/v10", "/b", False),
        ("https://ann:hush@files.example/v1", "/b", False),
    ],
)
def test_an_operations_own_server(server, path, is_supported):
    own = {"servers": [{"url": server}]}
    for item in (own | {"get": {}}, {"get": own}):
        first, second = with_paths(
            {"/a": {"get": {}}, "/b": item}, servers=[{"url": "https://shop.example/v1"}]
        ).operations
        assert (first.unsupported, second.path) == ("", path)
        assert ("another address" not in second.unsupported) == is_supported
        assert "hush" not in second.unsupported


def test_a_server_that_every_operation_names_is_the_base_url():
    item = {"servers": [{"url": "https://shop.example/v1"}], "get": {}}
    operations = with_paths({"/a": item, "/b": item}).operations
    assert [(each.path, each.unsupported) for each in operations] == [("/a", ""), ("/b", "")]


def test_links():
    key = "$response.body#/id"
    links = {
        "read": {"operationId": "read", "parameters": {"path.id": key}},
        "change": {"$ref": "#/components/links/change"},
        "lost": {"operationId": "gone"},
    }
    change = {"operationRef": "#/paths/~1a~1%7Bid%7D/put", "parameters": {"id": key}, "requestBody": {"parent": key}}
    paths = {
        "/a": {"post": {"responses": {"201": {"links": links}, "409": {"links": links}}}},
        "/a/{id}": {"get": {"operationId": "read"}, "put": {}},
    }
    found = with_paths(paths, components={"links": {"change": change}}).get("POST /a").links
    assert [(link.target, link.inputs) for link in found] == [
        ("GET /a/{id}", {"id": key}),
        ("PUT /a/{id}", {"id": key, "parent": key}),
    ]

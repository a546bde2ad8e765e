import json
from pathlib import Path

import pytest

from explorer.core.errors import InputError
from tests.support.commands import explorer


def collection(*requests, **variables):
    items = [{"name": f"Request {number}", "request": request} for number, request in enumerate(requests)]
    return {"info": {}, "item": items, "variable": [{"key": key, "value": value} for key, value in variables.items()]}


def test_a_collection_gives_operations_without_its_secrets(load_file):
    raw = '{"name": "{{name}}", "size": {{size}}, "owner": {{unset}}, "by": "{{token}}", "pin": 1234}'
    upload = {"mode": "formdata", "formdata": [{"key": "photo", "type": "file"}]}
    requests = [
        {"name": "Add", "request": {"method": "POST", "url": "{{base}}/pets", "body": {"mode": "raw", "raw": raw}}},
        {"request": {"url": {"raw": "{{base}}/pets/:id"}, "description": "Send hush-auth or hush-variable."}},
        {"request": "{{base}}/pets/{{petId}}?full=true", "response": [{"code": 200, "body": '{"id": 1}'}]},
        {"request": {"method": "PUT", "url": {"host": ["{{base}}"], "path": ["pets", "7"]}, "body": upload}},
        {"name": "Draft", "request": {}},
    ]
    variables = {"base": "https://pets.example/v1", "name": "Rex", "size": "3", "token": "hush-variable"}
    description = load_file(
        {
            "info": {"name": "Pets"},
            "auth": {"type": "bearer", "bearer": [{"key": "token", "value": "hush-auth"}]},
            "variable": [{"key": key, "value": value} for key, value in variables.items()],
            "item": [{"name": "Animals", "item": requests}],
        }
    )
    add, read, replace = description.operations
    assert (add.key, read.key, replace.key) == ("POST /pets", "GET /pets/{id}", "PUT /pets/{id}")
    assert (add.summary, add.tags, add.body.examples) == ("Add", ["Animals"], [{"name": "Rex", "size": 3}])
    assert read.success_schema["properties"] == {"id": {"type": "integer"}}
    assert replace.body.schema["properties"]["photo"]["format"] == "binary"
    assert description.servers == ["https://pets.example/v1"]
    assert description.warnings == ["Skipped the request Draft: it has no URL."]
    assert "hush" not in description.dump()


def test_a_postman_body_need_not_be_strict_json(load_file):
    raw = """// A new parcel
    {
        "site": "http://a.example/*b*/", /* not a comment inside a text */
        "label": "{{quoted}}", "city": {{city}}, "depot": {{unset}},
        "weight": {{$randomInt}}, "fragile": {{$randomBoolean}}, "key": "{{$guid}}",
        "tags": ["{{$randomWord}}",], // the last comma too
    }"""
    request = {"method": "POST", "url": "{{base}}/parcels", "body": {"mode": "raw", "raw": raw}}
    body = load_file(collection(request, quoted='a "b"', city="Oslo")).operations[0].body
    fields = body.schema["properties"]
    assert [fields[name]["type"] for name in ("depot", "weight", "fragile")] == ["integer", "integer", "boolean"]
    assert (fields["key"]["format"], fields["tags"]["items"]) == ("uuid", {"type": "string"})
    assert body.examples == [{"site": "http://a.example/*b*/", "label": 'a "b"', "city": "Oslo", "tags": []}]


def test_a_postman_environment_fills_routes_and_bodies_but_keeps_its_secrets(load_file, tmp_path):
    values = [
        {"key": "base", "value": "https://pets.example/{{stage}}"},
        {"key": "stage", "value": "test"},
        {"key": "version", "value": "v2"},
        {"key": "petId", "value": "rex"},
        {"key": "name", "value": "Old", "enabled": False},
        {"key": "motto", "value": "hush-typed", "type": "secret"},
    ]
    (file := tmp_path / "staging.json").write_text(json.dumps({"name": "Staging", "values": values}))
    body = {"mode": "raw", "raw": '{"name": "{{name}}", "motto": "{{motto}}"}'}
    request = {"method": "PUT", "url": "{{base}}/{{version}}/pets/{{petId}}", "body": body}
    description = load_file(collection(request, version="v1", name="Rex"), environment=str(file))
    [operation] = description.operations
    assert operation.key == "PUT /v2/pets/{petId}"
    assert description.servers == ["https://pets.example/test"]
    assert operation.body.examples == [{"name": "Rex"}]
    assert "hush" not in description.dump()
    with pytest.raises(InputError, match="this file with --environment"):
        load_file(file.read_text())
    with pytest.raises(InputError, match="is not a Postman environment"):
        load_file(collection(request), environment=str(tmp_path / "api.yaml"))


def test_what_postman_would_not_send_is_not_described(load_file):
    query = [{"key": "page", "value": "1"}, {"key": "debug", "value": "1", "disabled": True}]
    fields = [{"key": "name", "value": "Rex"}, {"key": "age", "value": "3", "disabled": True}]
    url = {"raw": "{{base}}/pets?page=1", "query": query}
    request = {"method": "POST", "url": url, "body": {"mode": "urlencoded", "urlencoded": fields}}
    [operation] = load_file(collection(request)).operations
    assert [parameter.name for parameter in operation.parameters] == ["page"]
    assert list(operation.body.schema["properties"]) == ["name"]


@pytest.mark.parametrize("media_type", ["application/vnd.api+json", "application/merge-patch+json"])
def test_a_postman_body_has_its_declared_type_despite_comments_and_variables(load_file, media_type):
    raw = '{\n  // who\n  "name": "{{$randomFirstName}}", /* how old */ "age": {{$randomInt}}\n}'
    header = [{"key": "Content-Type", "value": f"{media_type}; charset=utf-8"}]
    request = {"method": "PATCH", "url": "{{base}}/pet", "header": header, "body": {"mode": "raw", "raw": raw}}
    [operation] = load_file(collection(request)).operations
    assert operation.body.media_type == media_type
    assert list(operation.body.schema["properties"]) == ["name", "age"]


def test_postman_folders_hosts_and_a_base_that_ends_in_a_slash(load_file):
    requests = ["https://id.example/token", "{{base}}users/{{username}}", "{{base}}users"]
    data = collection(*requests, base="https://pets.example/", username="alice")
    data["item"] = [{"name": "Admin", "item": [{"name": "Users", "item": data["item"]}]}]
    description = load_file(data)
    assert description.get("GET /users/{username}").tags == ["Users", "Admin"]
    assert [server.rstrip("/") for server in description.servers] == ["https://pets.example"]
    assert "id.example" in description.warnings[0]


def test_variables_that_are_not_text_are_filled_in_as_json(load_file):
    body = {"mode": "raw", "raw": '{"tame": {{tame}}, "said": "{{tame}}", "toys": {{toys}}}'}
    request = {"method": "POST", "url": "{{base}}/pets?dry={{dry}}", "body": body}
    request["header"] = [{"key": "Authorization", "value": "Bearer {{token}}"}]
    [operation] = load_file(collection(request, tame=True, dry=False, toys=["ball"], useToken=True)).operations
    assert operation.body.examples == [{"tame": True, "said": "true", "toys": ["ball"]}]
    assert operation.parameters[0].schema == {"type": "boolean", "examples": [False]}


@pytest.mark.parametrize(
    ("mode", "content", "reason"),
    [
        ("graphql", {"query": "{ pets { name } }"}, "are GraphQL"),
        ("file", {"src": "rex.png"}, "are files"),
        ("raw", "<pet/>", "are not valid JSON"),
    ],
)
def test_a_body_that_is_not_read_gets_a_warning(load_file, mode, content, reason):
    body = {"mode": mode, mode: content}
    bodies = [body, body | {"disabled": True}, {"mode": mode}, body]
    description = load_file(collection(*({"method": "POST", "url": "{{base}}/pets", "body": each} for each in bodies)))
    assert description.warnings == [f"Left out the bodies that {reason}, in the requests: Request 0, Request 3."]


def test_an_environment_may_have_comments_but_not_be_empty(load_file):
    Path("env.json").write_text('// staging\n{"values": [{"key": "base", "value": "https://pets.example"}]}')
    assert load_file(collection("{{base}}/pets"), environment="env.json").servers == ["https://pets.example"]
    Path("env.json").write_text("")
    with pytest.raises(InputError, match="is not a Postman environment"):
        load_file(collection("{{base}}/pets"), environment="env.json")


@pytest.mark.parametrize("content", [{"openapi": "3.1.0"}, {"log": {"entries": []}}])
def test_an_environment_with_another_kind_of_description_gets_a_warning(load_file, content):
    assert load_file(content, environment="env.json").warnings == [
        "Ignored the environment env.json: it applies only to a Postman collection."
    ]


def test_an_environment_with_a_description_that_was_found_gets_a_warning(library):
    assert "Ignored the environment" in explorer("operations", library(), "--environment", "env.json").stderr

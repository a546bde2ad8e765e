import json

import pytest

from explorer.core.errors import InputError
from explorer.spec.validation import violations


def entry(method, url, sent=None, status=200, answer=None, media_type="application/json"):
    request = {
        "method": method,
        "url": url,
        "headers": [{"name": "Authorization", "value": "Bearer hush-header"}],
        "cookies": [{"name": "sid", "value": "hush-cookie"}],
        "postData": sent and {"mimeType": "application/json; charset=utf-8", "text": json.dumps(sent)},
    }
    content = {"mimeType": media_type, "text": json.dumps(answer)}
    return {"request": request, "response": {"status": status, "content": content}}


def test_har(load_file):
    base = "https://me:hush-url@shop.example/api"
    sent = {"title": "Tea", "userPassword": "hush-body", "echo": "hush-cookie", "note": "hush-issued"}
    entries = [
        entry("GET", f"{base}/orders/12?limit=5&api_key=hush-query", answer={"total": 1, "paid": None}),
        entry("GET", f"{base}/orders/13;jsessionid=hush-path", answer={"total": 1.5, "token": "hush-issued"}),
        entry("POST", f"{base}/orders", {"title": 7}, status=400),
        entry("POST", f"{base}/orders", sent, status=201),
        entry("OPTIONS", f"{base}/orders"),
        entry("GET", f"{base}/app.js", media_type="text/javascript"),
        entry("POST", "https://metrics.example/collect"),
        "junk",
    ]
    description = load_file({"log": {"entries": entries}}, base_url="http://localhost/api")
    read, create = description.operations
    assert (read.key, create.key) == ("GET /orders/{order_id}", "POST /orders")
    assert [(each.name, each.schema["type"]) for each in read.parameters] == [
        ("order_id", "string"),
        ("limit", "integer"),
    ]
    assert read.success_schema["properties"] == {"total": {"type": "number"}, "paid": {}, "token": {"type": "string"}}
    assert create.body.schema["properties"]["title"] == {"type": "string"}
    assert create.body.examples == [{"title": "Tea"}]
    assert description.inferred
    assert "metrics.example" in description.warnings[0]
    assert "hush" not in description.dump()


def test_postman(load_file):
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


@pytest.mark.parametrize("in_place", [True, False])
def test_one_operation_from_a_schema_and_a_sample(load_file, tmp_path, in_place):
    given = {
        "schema": {"properties": {"count": {"$ref": "#/$defs/Count"}}, "$defs": {"Count": {"minimum": 1}}},
        "sample": {"count": 2},
    }
    for name, content in given.items():
        (tmp_path / f"{name}.json").write_text(json.dumps(content))
    named = given if in_place else {name: f"{name}.json" for name in given}
    body = load_file({"operation": "post /orders", **named}).get("POST /orders").body
    assert body.examples == [{"count": 2}]
    assert [each.keyword for each in violations(body.schema, {"count": 0}, "request")] == ["minimum"]


def test_one_operation_from_a_sample_alone(load_file):
    description = load_file("{operation: POST /orders, sample: {on: 2030-01-02}}")
    assert description.operations[0].body.schema["properties"] == {"on": {"type": "string", "format": "date"}}


def test_one_operation_whose_schema_is_missing(load_file):
    with pytest.raises(InputError, match=r"gone\.json"):
        load_file("{operation: POST /orders, schema: gone.json}")


def test_a_postman_body_need_not_be_strict_json(load_file):
    raw = """// A new parcel
    {
        "site": "http://a.example/*b*/", /* not a comment inside a text */
        "label": "{{quoted}}", "city": {{city}}, "depot": {{unset}},
        "weight": {{$randomInt}}, "fragile": {{$randomBoolean}}, "key": "{{$guid}}",
        "tags": ["{{$randomWord}}",], // the last comma too
    }"""
    request = {"method": "POST", "url": "{{base}}/parcels", "body": {"mode": "raw", "raw": raw}}
    variables = [{"key": "quoted", "value": 'a "b"'}, {"key": "city", "value": "Oslo"}]
    body = load_file({"info": {}, "item": [{"request": request}], "variable": variables}).operations[0].body
    fields = body.schema["properties"]
    assert [fields[name]["type"] for name in ("depot", "weight", "fragile")] == ["integer", "integer", "boolean"]
    assert (fields["key"]["format"], fields["tags"]["items"]) == ("uuid", {"type": "string"})
    assert body.examples == [{"site": "http://a.example/*b*/", "label": 'a "b"', "city": "Oslo", "tags": []}]


def collection(*requests, **variables):
    items = [{"name": f"Request {number}", "request": request} for number, request in enumerate(requests)]
    return {"info": {}, "item": items, "variable": [{"key": key, "value": value} for key, value in variables.items()]}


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

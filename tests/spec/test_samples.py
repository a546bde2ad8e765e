"""Descriptions inferred from a HAR recording, or from one schema and sample."""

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

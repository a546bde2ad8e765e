import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest

from explorer.core.errors import InputError
from explorer.spec.loading import discover, load
from explorer.spec.model import Description

MINIMAL = "openapi: 3.1.0\ninfo: {title: Café, version: 2024-01-01}\npaths: {/a: {get: {}}}\n"
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60))


def referring_to(reference):
    body = f"{{content: {{application/json: {{schema: {{$ref: '{reference}'}}}}}}}}"
    return f"openapi: 3.0.0\npaths: {{/a: {{post: {{requestBody: {body}}}}}}}"


@pytest.fixture
def site(tmp_path):
    """Serves tmp_path. Gives its URL, a fetch function and the URLs fetched."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    url, fetched = f"http://127.0.0.1:{server.server_port}", []
    with httpx.Client(trust_env=False) as client:

        def fetch(address):
            fetched.append(address)
            assert address.startswith(f"{url}/")
            response = client.get(address)
            if not response.is_success:
                raise InputError(f"{address} answered {response.status_code}.")
            return response.content

        yield url, fetch, fetched
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_reads_the_same_however_it_was_saved(load_file, encoding):
    description = load_file(MINIMAL.replace("\n", "\r\n").encode(encoding))
    assert (description.title, description.version) == ("Café", "2024-01-01")


def test_yaml_may_be_indented_with_tabs_alone(load_file):
    text = "openapi: 3.1.0\npaths:\n\t/a:\n\t\tget:\n\t\t\tparameters:\n\t\t\t- name: q\n\t\t\t  in: query\n"
    assert [parameter.name for parameter in load_file(text).get("GET /a").parameters] == ["q"]
    with pytest.raises(InputError, match=r"not valid YAML.*line 4"):
        load_file(text.replace("\t/a", "    /a"))


def test_yaml_has_version_1_2_scalars_and_merge_keys(load_file):
    description = load_file("""
        openapi: 3.0.0
        x-base: &base {in: query, name: overridden}
        paths:
          /a:
            get:
              parameters:
                - {<<: *base, name: on, schema: {enum: [no, 12:30, 2020-01-01, 007, '1', 1, 1e3, true, ~]}}
              responses: {200: {description: Fine}}
    """)
    operation = description.get("GET /a")
    assert operation.parameters[0].name == "on"
    assert operation.parameters[0].schema["enum"] == ["no", "12:30", "2020-01-01", "007", "1", 1, 1e3, True, None]
    assert list(operation.responses) == ["200"]


BAD_FILES = {
    "is empty": " \n",
    "HTML page": "<!DOCTYPE html><html></html>",
    "not an API description": '{"detail": "Not Found"}',
    "not valid JSON: .* line 2": '{"openapi": "3.0.0",\n "paths": {',
    "not valid YAML: .* line 2": "openapi: 3.0.0\n  paths: x: y",
    "version 1.2": '{"swaggerVersion": "1.2"}',
    "no `openapi`": "paths: {}",
    "`paths` .* not an object": "openapi: 3.0.0\npaths: [a]",
    "JSON Schema, which names no operation": '{"properties": {}}',
    "needs a method and a path": "operation: orders",
    "not a text file": b"\x89PNG\r\n\x1a\n\x00\x01\x02\x03\x04\x05\x06",
    "aliases .* expand": BOMB,
    "alias \\*a": "a: &a [*a]",
    "nested over": "[" * 100_000,
    "limit of 200": "- " * 100_000 + "a",
    "nest": "a: " + "[" * 100_000,
    "200 levels": "[" * 300 + "]" * 300,
}


@pytest.mark.parametrize("message", BAD_FILES)
def test_a_bad_file_gets_a_clear_error(load_file, message):
    with pytest.raises(InputError, match=message):
        load_file(BAD_FILES[message])


def test_what_is_broken_is_skipped_with_a_warning(load_file):
    description = load_file("""
        openapi: 3.0.0
        paths:
          /broken: {get: nonsense}
          /fine:
            get:
              parameters: [{$ref: '#/gone'}, {in: query}, {name: q, in: query, example: {$ref: '#/data'}}]
    """)
    assert [operation.key for operation in description.operations] == ["GET /fine"]
    assert [parameter.name for parameter in description.operations[0].parameters] == ["q"]
    assert description.warnings == [
        "Skipped the reference #/gone: it points at nothing.",
        "Skipped GET /broken: its definition is missing or not an object.",
        "Skipped a parameter of GET /fine: it needs a `name` and a valid `in`.",
    ]


def test_a_dump_holds_the_files_that_were_referred_to(load_file, tmp_path):
    folder = tmp_path / "my types"
    folder.mkdir()
    (folder / "Pet.yaml").write_text("properties: {owner: {$ref: 'more.yaml#/Owner'}, x: {$ref: gone.yaml}}")
    (folder / "more.yaml").write_text("Owner: {properties: {pet: {$ref: './Pet.yaml'}}}")
    original = load_file(referring_to("my types/Pet.yaml"))
    restored = Description.restore(original.dump())
    pet = restored.operations[0].body.schema
    assert pet["title"] == "Pet"
    assert pet["properties"]["owner"]["properties"]["pet"] is pet
    assert restored.source == original.source
    assert ["gone.yaml" in warning for warning in restored.warnings] == [True]


def test_a_damaged_dump_is_refused():
    with pytest.raises(InputError, match="damaged"):
        Description.restore("{}")


def test_a_local_description_reads_only_local_json_and_yaml(load_file, tmp_path, site):
    (tmp_path / "notes.txt").write_text("private: words")
    for reference in ("notes.txt", f"{site[0]}/notes.txt"):
        description = load_file(referring_to(reference))
        assert len(description.warnings) == 1
        assert "private" not in description.dump()


def test_a_remote_description_reads_only_from_its_own_origin(tmp_path, site):
    url, fetch, fetched = site
    (tmp_path / "pet.yaml").write_text("type: integer")
    references = {
        "pet.yaml": "integer",
        (tmp_path / "pet.yaml").as_uri(): None,
        f"{url.replace('127.0.0.1', 'localhost')}/pet.yaml": None,
    }
    for reference, expected in references.items():
        (tmp_path / "api.yaml").write_text(referring_to(reference))
        assert load(f"{url}/api.yaml", fetch).operations[0].body.schema.get("type") == expected
    assert [address for address in fetched if "pet" in address] == [f"{url}/pet.yaml"]


def test_discovery_passes_over_pages_and_prefers_the_base_to_the_origin(tmp_path, site):
    url, fetch, _ = site
    assert discover(f"{url}/v1", fetch) is None
    (tmp_path / "v1").mkdir()
    (tmp_path / "v1/openapi.json").write_text("<html>An app</html>")
    (tmp_path / "openapi.yaml").write_text(MINIMAL, encoding="utf-8")
    assert discover(f"{url}/v1", fetch).source == f"{url}/openapi.yaml"
    (tmp_path / "v1/swagger.yaml").write_text(MINIMAL, encoding="utf-8")
    assert discover(f"{url}/v1/", fetch).source == f"{url}/v1/swagger.yaml"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("api.http", "### List\nGET {{host}}/pets\nAccept: application/json\n\n### Add\nPOST {{host}}/pets\n"),
        ("list.bru", "meta {\n  name: List\n  seq: 1\n}\n\nget {\n  url: {{host}}/pets\n}\n"),
    ],
)
def test_a_file_in_another_format_is_told_which_are_read(load_file, name, text):
    with pytest.raises(InputError, match=r"is not an API description\. Give an OpenAPI or Swagger file, a Postman"):
        load_file(text, name)


def test_a_keyword_that_has_to_be_ignored_gets_a_warning(load_file):
    fields = {"type": {"type": "strnig", "example": {"type": "dog"}}, "age": {"type": "integer", "maximum": "30"}}
    components = {"schemas": {"Pet": {"properties": fields}}, "securitySchemes": {"key": {"type": "apiKey"}}}
    description = load_file({"openapi": "3.0.0", "paths": {"/a": {"get": {}}}, "components": components})
    age, kind = sorted(description.warnings)
    assert "Pet > properties > age: `maximum` is text" in age
    assert "the type `strnig` is unknown" in kind and "string" in kind

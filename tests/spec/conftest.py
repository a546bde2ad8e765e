import json

import pytest

from explorer.spec.loading import load


def no_fetch(url):
    raise AssertionError(f"A local description fetched {url}")


@pytest.fixture
def load_file(tmp_path):
    """Saves text, bytes or JSON data as a file, and loads it."""

    def save_and_load(content, name="api.yaml", **options):
        text = content if isinstance(content, str | bytes) else json.dumps(content)
        path = tmp_path / name
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return load(str(path), no_fetch, **options)

    return save_and_load


@pytest.fixture
def posting(load_file):
    """The operation that takes a schema as its body. Keywords name the components."""

    def operation(schema, **components):
        body = {"content": {"application/json": {"schema": schema}}}
        paths = {"/things": {"post": {"requestBody": body}}}
        return load_file({"openapi": "3.0.3", "paths": paths, "components": {"schemas": components}}).operations[0]

    return operation

"""Short ways to write the parts of an OpenAPI document."""

from explorer.spec.model import Description


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


def with_paths(paths, **document):
    return Description({"openapi": "3.1.0", "paths": paths, **document})

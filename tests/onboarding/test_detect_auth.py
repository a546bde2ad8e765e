import tomllib

from explorer.onboarding.starter import starter_text
from tests.support.live import description_of


def starter_for(scheme):
    components = {"securitySchemes": {"way": scheme}}
    paths = {"/me": {"get": {"responses": {}}}}
    document = {"openapi": "3.0.0", "info": {"title": "T"}, "paths": paths, "components": components}
    return starter_text("http://127.0.0.1:1", None, description_of(document))


def test_a_key_in_the_query_is_written_into_the_config():
    config = tomllib.loads(starter_for({"type": "apiKey", "in": "query", "name": "api_key"}))
    assert config["actors"]["bob"]["auth"] == {"type": "query", "name": "api_key", "value": "${BOB_KEY}"}


def test_a_token_url_is_only_suggested():
    text = starter_for({"type": "oauth2", "flows": {"clientCredentials": {"tokenUrl": "https://id.test/token"}}})
    assert '# auth = { type = "oauth2", token_url = "https://id.test/token", client_id = "${ALICE_CLIENT_ID}"' in text
    assert tomllib.loads(text)["actors"]["alice"]["auth"]["type"] == "bearer"


def test_a_read_only_field_is_not_sent_with_a_login():
    fields = {"username": {"type": "string"}, "password": {"type": "string"}, "token": {"readOnly": True}}
    content = {"content": {"application/json": {"schema": {"properties": fields, "required": list(fields)}}}}
    paths = {"/auth/token/": {"post": {"requestBody": content, "responses": {"200": content}}}}
    text = starter_text("http://127.0.0.1:1", None, description_of({"openapi": "3.0.0", "paths": paths}))
    auth = tomllib.loads(text)["actors"]["bob"]["auth"]
    assert (list(auth["json"]), auth["token"]) == (["username", "password"], "$.token")

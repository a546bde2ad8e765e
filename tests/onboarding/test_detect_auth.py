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

import json
import re
from pathlib import Path

import pytest
from click.testing import CliRunner

from explorer.cli.operations import operations
from explorer.cli.plan import plan
from explorer.config.auth import AUTH_TYPES, ActorConfig, Csrf
from explorer.config.file import load
from explorer.config.settings import Config
from explorer.core.errors import InputError

LOGIN = 'type = "login", path = "/in", json = {}'


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ('ca_bundel = "ca.pem"', "ca_bundle"),
        ('[actors.al]\nrol = "user"', "role"),
        ('actors.al.auth = { typ = "bearer", token = "t" }', "type"),
        ('actors.al.auth = { type = "oauth", token = "t" }', "oauth2"),
        ('actors.al.auth = { type = "oauth2", token = "/t" }', "token_url"),
        (f'actors.al.auth = {{ {LOGIN}, csrf = {{ header = "X", cookie = "c" }} }}', "from_cookie"),
        ('models.judgement = "m"', "judgment"),
        ('models.judgment = { name = "m", efort = "low" }', "effort"),
        ("prices.m = { inptu = 1 }", "input"),
    ],
)
def test_a_misspelt_key_in_any_table_gets_a_suggestion(text, meant):
    Path("explorer.toml").write_text(text)
    with pytest.raises(InputError, match=f"Did you mean `{meant}`"):
        load(None)


@pytest.mark.parametrize("command", [operations, plan])
def test_reading_a_description_file_needs_no_variable(command):
    paths = {"/books": {"get": {"responses": {"200": {"description": "ok"}}}}}
    Path("api.json").write_text(json.dumps({"openapi": "3.0.0", "info": {"title": "T"}, "paths": paths}))
    Path("explorer.toml").write_text(
        'headers.X-Key = "${UNSET_KEY}"\nproxy = "${UNSET_PROXY}"\n'
        'actors.al.auth = { type = "basic", username = "${UNSET_USER}", password = "${UNSET_PASSWORD}" }'
    )
    result = CliRunner().invoke(command, ["--spec", "api.json"], catch_exceptions=False)
    assert result.exit_code == 0 and "/books" in result.output


def test_every_key_is_documented():
    page = (Path(__file__).parents[2] / "docs/configuration.md").read_text()
    tables = [Config, ActorConfig, Csrf, *AUTH_TYPES.values()]
    keys = {field.alias or name for table in tables for name, field in table.model_fields.items()}
    assert {*keys, *AUTH_TYPES} - set(re.findall(r"`(\w+)`", page)) == set()

from pathlib import Path

import pytest

from explorer.config.file import load
from explorer.core.errors import InputError


@pytest.mark.parametrize(
    ("names", "is_on"),
    [
        ("AUTH_TOKEN", True),
        ("PROFILE", True),
        ("FEDERATION_RULE_ID ORGANIZATION_ID IDENTITY_TOKEN_FILE", True),
        ("ORGANIZATION_ID WORKSPACE_ID", False),
    ],
)
def test_each_way_to_sign_in_turns_the_model_on(monkeypatch, names, is_on):
    for name in names.split():
        monkeypatch.setenv(f"ANTHROPIC_{name}", "never-sent")
    assert bool(load(None).model_name) == is_on


@pytest.mark.parametrize("keys", ['effort = "none"', 'region = "eu"', 'api = "bedrock", project = "shop"'])
def test_a_key_that_the_api_does_not_take_is_refused(keys):
    Path("explorer.toml").write_text(f'models.execution = {{ name = "m", {keys} }}')
    with pytest.raises(InputError, match="needs api ="):
        load(None)


def test_a_chat_model_may_have_no_effort():
    Path("explorer.toml").write_text('models.execution = { name = "m", api = "chat", effort = "none" }')
    assert load(None).model_for("execution").effort == "none"

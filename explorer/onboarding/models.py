"""Trying each model of a config, as an audit does at its start."""

from __future__ import annotations

from contextlib import aclosing

from explorer.config.models import ModelSettings, Role
from explorer.config.settings import Config
from explorer.core.errors import InputError
from explorer.llm.opening import open_model
from explorer.llm.preflight import preflight
from explorer.onboarding.logins import Login, unset_variables


async def try_models(config: Config) -> list[Login]:
    """One for each different model, under its name."""
    tried: dict[str, Login] = {}
    roles: tuple[Role, ...] = ("execution", "judgment")
    for role in roles:
        settings = config.model_for(role)
        if settings and (described := settings.model_dump_json()) not in tried:
            tried[described] = await _try(config, role, settings)
    return list(tried.values())


async def _try(config: Config, role: Role, settings: ModelSettings) -> Login:
    if unset := unset_variables(config, settings.key or ""):
        return Login(settings.name, "unset", " ".join(unset))
    try:
        model = open_model(config, role)
        assert model
        async with aclosing(model):
            result = await preflight(model)
    except InputError as fault:
        return Login(settings.name, "failed", str(fault))
    return Login(settings.name, "ok" if result.outcome == "ok" else "untried", result.detail)

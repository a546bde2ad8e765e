"""The model that the config gives a role."""

from explorer.config.models import Role
from explorer.config.settings import Config
from explorer.core.errors import InputError
from explorer.core.usage import Usage
from explorer.llm.model import Model


def open_model(config: Config, role: Role) -> Model | None:
    if not (settings := config.model_for(role)):
        return None
    name, key = settings.name, config.reveal(settings.key)
    model = Model(
        name,
        settings.url,
        key,
        settings.effort,
        config.prices,
        api=settings.api,
        region=settings.region,
        project=settings.project,
    )
    if config.max_cost and model.cost(Usage()) is None:
        raise InputError(f'--max-cost needs a price for {name}. Add [prices."{name}"] to the config, or use --turns.')
    return model

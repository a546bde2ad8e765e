import asyncio

import pytest

from explorer.client.budget import Budget
from explorer.config.settings import Config
from explorer.core.errors import BudgetSpentError
from explorer.core.usage import Usage


@pytest.mark.parametrize(("limit", "message"), [({"turns": 1}, "1 turn"), ({"max_cost": 0.5}, "cost limit")])
def test_no_turn_is_given_past_a_limit(limit, message):
    budget = Budget(Config(**limit))
    assert asyncio.run(budget.take_turn()) == 1
    budget.charge(Usage(), 0.5)
    with pytest.raises(BudgetSpentError, match=message):
        asyncio.run(budget.take_turn())

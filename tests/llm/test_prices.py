import pytest

from explorer.config.price import Price
from explorer.core.usage import Usage
from explorer.llm.model import Model

USAGE = Usage(input=1_000_000, output=100_000, cache_write=200_000, cache_read=3_000_000)


def test_each_kind_of_token_has_its_own_price():
    assert Model("claude-sonnet-5-6").cost(USAGE) == pytest.approx(2 + 1 + 0.5 + 0.3)


def test_an_id_with_a_dot_is_listed_whole():
    assert Model("gpt-6.2-sol", api="chat").cost(USAGE) == pytest.approx(2 + 1 + 0.5 + 0.3)


@pytest.mark.parametrize("name", ["local", "claude-sonnet-5-6-20261221", "claude-sonnet", "Claude-Sonnet-5-6"])
def test_an_unlisted_model_has_no_cost(name):
    assert Model(name).cost(USAGE) is None


def test_cached_tokens_count_towards_a_long_prompt():
    model = Model("claude-haiku-5-5")
    assert model.cost(Usage(cache_read=100_000, output=1_000_000)) == pytest.approx(0.501)
    assert model.cost(Usage(cache_read=100_001, output=1_000_000)) == pytest.approx(2.50500005)


@pytest.mark.parametrize("name", ["local", "claude-haiku-5-5"])
def test_the_users_price_wins_and_its_cached_tokens_default_to_input(name):
    assert Model(name, prices={name: Price(input=1, output=10)}).cost(USAGE) == pytest.approx(5.2)


def test_free_is_not_unknown():
    assert Model("local", prices={"local": Price(input=0, output=0)}).cost(USAGE) == 0


@pytest.mark.parametrize("change", [{"input": -1}, {"input": float("nan")}, {"input": True}, {"cached": 1}])
def test_a_nonsensical_price_is_refused(change):
    with pytest.raises(ValueError, match=next(iter(change))):
        Price.model_validate({"input": 1, "output": 1} | change)

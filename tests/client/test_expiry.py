import asyncio
from contextlib import asynccontextmanager

import pytest

from explorer.config.settings import Config
from explorer.core.errors import InputError
from explorer.records.model import Verdict
from explorer.scenario.model import Scenario, Step
from tests.support.gatekeepers import PASSWORD, Sessions
from tests.support.live import described, open_runner
from tests.support.things import scenario, step

pytestmark = pytest.mark.anyio

LOGIN = {"type": "login", "path": "/login", "json": {"password": PASSWORD}, "token": "$.access_token"}
READ = scenario(step("a", "GET /me", actor="al"), holds=["a.status_code == 200"])
WRITE = scenario(step("a", "POST /notes", actor="al"), holds=["a.status_code == 201"])
VAULT = scenario(step("a", "GET /vault", actor="al"), holds=["a.status_code == 200"])
LOGOUT = scenario(
    step("a", "POST /logout", actor="al"), step("b", "GET /me", actor="al", wait=0.1), holds=["b.status_code == 401"]
)


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def api():
    with Sessions() as sessions:
        yield sessions


@asynccontextmanager
async def running(api, auth=LOGIN):
    config = Config(url=api.url, writes="any", actors={"al": {"auth": auth}})
    async with open_runner(config, described(*api.routes)) as runner:
        await runner.client.actors.credential("al")
        yield runner


async def verdicts(runner, *scenarios):
    outcomes = await asyncio.gather(*(runner.run(Scenario.model_validate(data)) for data in scenarios))
    return [outcome.run.verdict for outcome in outcomes]


def logins(api):
    return api.sent().count("POST /login")


@pytest.mark.parametrize("has_read", [True, False])
async def test_a_token_that_dies_unannounced_costs_one_login_and_no_check(api, has_read):
    if not has_read:
        del api.routes["GET /me"]
    async with running(api) as runner:
        for _ in range(3):
            api.live.clear()
            assert await verdicts(runner, *[WRITE] * 4) == [Verdict.HELD] * 4
    assert (logins(api), api.notes) == (4, set())


async def test_a_known_lifetime_is_renewed_before_any_refusal(api):
    api.extra = {"expires_in": 0.2}
    async with running(api) as runner:
        await asyncio.sleep(0.2)
        api.live.clear()
        api.extra = {}
        assert await verdicts(runner, READ) == [Verdict.HELD]
    assert api.sent() == ["POST /login", "POST /login", "GET /me"]


@pytest.mark.parametrize(("has_read", "expected_logins"), [(True, 1), (False, 2)])
async def test_a_401_under_test_stays_a_result(api, has_read, expected_logins):
    if not has_read:
        del api.routes["GET /me"]
    async with running(api) as runner:
        for _ in range(5):
            assert await verdicts(runner, VAULT) == [Verdict.VIOLATED]
    assert logins(api) == expected_logins


async def test_a_logout_is_judged_and_harms_no_scenario_beside_or_after_it(api):
    late = scenario(step("a", "GET /me", actor="al", wait=0.05), holds=["a.status_code == 200"])
    async with running(api) as runner:
        assert await verdicts(runner, LOGOUT, late, late) == [Verdict.HELD] * 3
        assert await verdicts(runner, READ) == [Verdict.HELD]


async def test_shared_set_up_and_clean_up_outlast_a_token(api):
    async with running(api) as runner:
        api.live.clear()
        await runner.prepare(execution := runner.begin(), [Step(id="a", actor="al", request="POST /notes")])
        assert api.notes == {"1"}
        api.live.clear()
        await runner.dismiss(execution)
    assert api.notes == set()


async def test_a_token_too_short_for_the_scenario_blocks_it(api):
    api.routes["GET /slow"] = lambda _: api.live.clear() or 200
    steps = [step("a", "GET /me", actor="al"), step("b", "GET /slow?x", actor="al"), step("c", "GET /me", actor="al")]
    async with running(api) as runner:
        assert await verdicts(runner, scenario(*steps, holds=["c.status_code == 200"])) == [Verdict.BLOCKED]


async def test_a_refused_login_is_not_repeated(api):
    async with running(api) as runner:
        api.live.clear()
        api.routes["POST /login"] = lambda _: 401
        for _ in range(3):
            with pytest.raises(InputError, match="al could not sign in"):
                await verdicts(runner, READ)
    assert logins(api) == 2


async def test_a_token_command_that_hangs_once_is_run_again(api, folder):
    command = ["sh", "-c", "cat token || exec sleep 60"]
    token, api.live = folder / "token", {"first-token"}
    token.write_text("first-token")
    async with running(api, {"type": "command", "command": command, "timeout": 1}) as runner:
        token.unlink()
        api.live = {"second-token"}
        assert await verdicts(runner, READ) == [Verdict.BLOCKED]
        token.write_text("second-token")
        assert await verdicts(runner, READ) == [Verdict.HELD]


async def test_a_fixed_token_is_never_logged_out_and_its_end_is_one_clear_error(api):
    async with running(api, {"type": "bearer", "token": api.issue()[1]["access_token"]}) as runner:
        assert await verdicts(runner, LOGOUT, READ, VAULT) == [Verdict.BLOCKED, Verdict.HELD, Verdict.VIOLATED]
        api.live.clear()
        with pytest.raises(InputError, match="no longer takes the credential of al"):
            await verdicts(runner, READ)

import pytest

from explorer.core.secrets import Secrets
from explorer.records.model import Exchange
from explorer.training.masking import Masker

MASKER = Masker(Secrets())


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("Mail to kay@example.com gives 500", "Mail to <value> gives 500"),
        ("A user's name 'Kay Lee' isn't kept", "A user's name <value> isn't kept"),
        (
            "Order 3f2a9c1e-77aa-4c1b costs 12.50 on card 4111111111111111",
            "Order <value> costs <value> on card <value>",
        ),
        ("POST /v2/rooms ignores after['size']", "POST /v2/rooms ignores after['size']"),
    ],
)
def test_prose(text, masked):
    assert MASKER.prose(text) == masked


@pytest.mark.parametrize(
    ("line", "masked"),
    [
        ("[r.status_code for r in puts] is [200, 409]", "[r.status_code for r in puts] is [200, 409]"),
        ("after.json()['pay'] is 310", "after.json()['pay'] is <number>"),
        ("after.json() is {'note': 'it is Kay'}", "after.json() is {note: <text>}"),
        ("after.text.count('Kay is in') is 2", "after.text.count('<text>') is <number>"),
        ("after.json() is {'note': 'Kay…", "after.json() is <value>"),
        ("Kay", "<value>"),
    ],
)
def test_observations(line, masked):
    assert MASKER.observation(line) == masked


def test_a_request_loses_its_ids_and_query_values():
    sent = {"actor": "a", "method": "PUT", "operation": "PUT /rooms/{id}", "request_body": "name=Kay"}

    assert MASKER.request(Exchange(target="/rooms/blue?by=Kay", **sent)) == "PUT /rooms/{id}?by=<value> <text>"


def test_keys_that_are_data_are_masked():
    assert MASKER.body('{"kay@example.com": 1, "lee@example.com": 2}') == "{<value>: <number>}"


def test_a_value_that_is_also_the_name_of_a_resource_stays_in_prose():
    body = '{"role": "guest", "name": "Kayleigh"}'
    exchange = Exchange(actor="a", method="GET", target="/guests", operation="GET /guests", response_body=body)

    assert Masker(Secrets(), [exchange]).prose("The guest Kayleigh is listed") == "The guest <value> is listed"

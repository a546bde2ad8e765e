import pytest

from explorer.spec.alternatives import is_allowed_by_another_branch
from tests.support.apis.service import INTEGER, STRING, between, record

CONTACT = {"anyOf": [record("mail", mail=STRING, owner=INTEGER), record("phone", phone=STRING)]}
SCHEMA = record(contact=CONTACT, size={"anyOf": [between(1, 9), STRING]}, plain=between(1, 9))


@pytest.mark.parametrize(
    ("data", "path", "is_allowed"),
    [
        ({"size": "no-such-value"}, ("size",), True),
        ({"size": 10}, ("size",), False),
        ({"plain": "no-such-value"}, ("plain",), False),
        ({"contact": {"phone": "${digits(9)}"}}, ("contact", "mail"), True),
        ({"contact": {"owner": "${user['id']}"}}, ("contact", "mail"), False),
        ({"contact": {"mail": "${unique()}", "owner": "${user['id']}"}}, ("contact", "phone"), True),
    ],
)
def test_a_value_is_invalid_only_if_no_branch_takes_it(data, path, is_allowed):
    assert is_allowed_by_another_branch(SCHEMA, data, path) is is_allowed

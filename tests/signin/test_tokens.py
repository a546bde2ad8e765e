import base64
import json
import time

import pytest

from explorer.signin.tokens import lifetime_of


def jwt(claims):
    return f"e30.{base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip('=')}.sig"


def test_a_lifetime_comes_from_the_issuer_or_the_jwt():
    assert lifetime_of(jwt({"exp": time.time() + 900})) == pytest.approx(900, abs=60)
    assert lifetime_of(jwt({"exp": time.time() + 900}), "60") == 60
    assert {lifetime_of(token) for token in ("plain", "a.b.c", jwt({"exp": 5}), jwt([]))} == {float("inf")}

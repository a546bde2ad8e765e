import json

import pytest

from explorer.core.failures import failure_in

PYTHON = "Traceback (most recent call last):\n  File \"/srv/app/views.py\", line 9, in get\nKeyError: 'x'\n"


@pytest.mark.parametrize(
    ("body", "failure"),
    [
        (PYTHON, "KeyError: 'x' (at app/views.py:9)"),
        (json.dumps({"detail": "Failed", "trace": PYTHON}), "KeyError: 'x' (at app/views.py:9)"),
        (json.dumps({"detail": ["ValueError", "no such unit"]}), "ValueError: no such unit"),
        (
            "java.lang.IllegalStateException: closed\n\tat org.acme.Gate.open(Gate.java:31)\n\tat a.B.c(B.java:2)",
            "java.lang.IllegalStateException: closed (at Gate.java:31)",
        ),
        (
            "<html><style>p{}</style><pre>TypeError: x is null<br> at f (/srv/node_modules/a/i.js:1:2)"
            "<br> at g (/srv/routes/doors.js:14:5)</pre></html>",
            "TypeError: x is null (at routes/doors.js:14)",
        ),
        ("Internal Server Error", None),
        ("<!doctype html><title>500 Internal Server Error</title><h1>Server Error (500)</h1>", None),
        (json.dumps({"error": "Internal Server Error", "status": 500}), None),
    ],
)
def test_a_failure_is_read_from_the_usual_error_pages(body, failure):
    found = failure_in(body)
    assert (found and str(found)) == failure


def test_one_fault_has_one_key_whatever_values_it_names():
    keys = {failure_in(f"LookupError: no row {number} in 'a{number}'").key for number in (3, 400)}
    assert len(keys) == 1
    assert failure_in("LookupError: no table").key not in keys

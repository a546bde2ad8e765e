import json

import pytest

from explorer.core.failures import failure_in, line_at_fault, traceback_in

KEY_ERROR = "Traceback (most recent call last):\n  File \"/srv/app/views.py\", line 9, in get\nKeyError: 'x'\n"


@pytest.mark.parametrize(
    ("body", "failure"),
    [
        (KEY_ERROR, "KeyError: 'x' (at app/views.py:9)"),
        (json.dumps({"detail": "Failed", "trace": KEY_ERROR}), "KeyError: 'x' (at app/views.py:9)"),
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


PYTHON = """Traceback (most recent call last):
  File "/app/views.py", line 7, in create
    save()
  File "/venv/site-packages/orm/base.py", line 90, in save
    raise IntegrityError(text)
orm.IntegrityError: UNIQUE constraint failed: {column}"""
NODE = "TypeError: x is undefined\n    at create (/app/notes.js:12:5)\n    at next (/app/node_modules/router.js:3:1)"


@pytest.mark.parametrize("trace", [PYTHON, NODE])
@pytest.mark.parametrize("write", [str, lambda trace: json.dumps({"stack": trace}), "\x1b[31m{}\x1b[0m".format])
def test_a_traceback_is_cut_out_of_a_log(trace, write):
    assert traceback_in(f"GET /a 200\n{write(trace)}\nPOST /a 500\n") == trace
    assert traceback_in("GET /a 200\nPOST /a 500\n") == ""


def test_faults_inside_a_library_are_told_apart_by_their_message():
    assert line_at_fault(PYTHON.format(column="email")) != line_at_fault(PYTHON.format(column="number"))
    assert line_at_fault(NODE) == line_at_fault(NODE.replace("x is", "y is")) == "TypeError app/notes.js:12"

import signal
import subprocess
import sys

from explorer.demo.bugs import Bug
from tests.support.commands import explorer, explorer_json, with_model
from tests.support.fake_messages import FakeMessages, calls, fails, says
from tests.support.notebook import Notebook
from tests.support.tool_calls import BOOK, book_is_readable, missing_book


def test_an_interrupted_audit_carries_on_where_it_was(library):
    library(Bug.MISSING_BOOK, Bug.INVALID_EMAIL)
    command = [sys.executable, "-m", "explorer", "--exclude", "* /loans*", "--exclude", "PATCH *"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as audit:
        assert any(b"Probing in depth" in line for line in audit.stderr)
        audit.send_signal(signal.SIGTERM)
        assert b"`explorer resume`" in audit.communicate()[0]

    result = explorer("resume")
    assert "Probing responses" not in result.stderr
    assert [(row["ending"], row["findings"]) for row in explorer_json("sessions")] == [("complete", 2)]
    assert "nothing is left to do" in explorer("resume").stderr


def test_the_model_resumes_with_its_fixtures_and_the_turns_that_are_left(library):
    library(Bug.MISSING_BOOK)
    turns = [calls(BOOK), fails(400, "invalid_request_error"), calls(book_is_readable(), missing_book()), says("Done.")]
    with FakeMessages(turns) as fake:
        assert explorer("--no-probes", "--turns", 5, *with_model(fake)).exit_code == 3
        assert explorer("resume").exit_code == 1
    assert "You have 3 turns" in str(fake.requests[2]["messages"])
    assert "C1 held" in str(fake.requests[3]["messages"])


def test_probes_that_are_done_are_not_sent_again():
    def stopping(request):
        if len(api.requests) == stop_at:
            audit.send_signal(signal.SIGTERM)

    stop_at = None
    with Notebook(stopping) as api:
        api.configure()
        explorer("--workers", 1)
        whole, stop_at = len(api.requests), len(api.requests) * 7 // 4
        audit = subprocess.Popen([sys.executable, "-m", "explorer", "--workers", "1"], stdout=subprocess.PIPE)
        assert b"`explorer resume`" in audit.communicate()[0]
        explorer("resume")
    assert len(api.requests) - whole < 1.4 * whole

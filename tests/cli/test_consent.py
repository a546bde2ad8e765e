import io

import pytest

from explorer.cli.running import with_consent
from explorer.config.settings import Config
from explorer.store.store import Store

ELSEWHERE = Config(url="https://staging.example/v1")


def typing(monkeypatch, text, *, terminal=True):
    keyboard = io.StringIO(text)
    keyboard.isatty = lambda: terminal
    monkeypatch.setattr("sys.stdin", keyboard)


@pytest.mark.parametrize(("answer", "mode"), [("y\n", "own"), ("\n", "none")])
def test_another_host_is_asked_about_once(monkeypatch, capsys, answer, mode):
    typing(monkeypatch, answer)
    assert [with_consent(ELSEWHERE, Store()).write_mode for _ in range(2)] == [mode, mode]
    assert capsys.readouterr().err.count("https://staging.example is not on this machine") == 1


def test_with_nobody_to_ask_it_only_reads(monkeypatch):
    typing(monkeypatch, "y\n", terminal=False)
    assert with_consent(ELSEWHERE, Store()).write_mode == "none"

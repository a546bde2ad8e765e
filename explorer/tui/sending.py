"""What a person does with a request: copy it, send it again changed, or say what it should have answered."""

from __future__ import annotations

from collections.abc import Iterator

from textual.app import App

from explorer.core.text import one_line
from explorer.records.model import Exchange, Finding, Run
from explorer.report.curl import curl_caveat, curl_command
from explorer.report.evidence import deciding_exchanges, status_text
from explorer.session.by_hand import ByHand, answer_in
from explorer.session.review import Review
from explorer.tui.dialogs import Form
from explorer.tui.editor import Action, Editor
from explorer.tui.lines import Line, paragraph
from explorer.tui.listings import Request
from explorer.tui.pages import answer_lines
from explorer.tui.state import ViewState
from explorer.tui.styles import DOUBTFUL, GOOD, MUTED, plain

CLAIM_HELP = "Give a status such as 404 or 4xx, or an expression such as response['total'] >= 0."
SHOULD_LABEL = "It should answer (404, 4xx, or response['total'] >= 0); tab comes here"


class Sending:
    def __init__(self, app: App[None], state: ViewState, review: Review) -> None:
        self._app = app
        self._state = state
        self._review = review

    def copy(self) -> None:
        exchange = self._exchange
        self._app.copy_to_clipboard(command := curl_command(exchange, self._review.session.config))
        caveat = plain(f"{curl_caveat(exchange)} ".lstrip(), DOUBTFUL)
        self._state.say(plain("Copied ", GOOD) + caveat + plain(one_line(command, 1000), MUTED))

    def claim(self) -> None:
        exchange = self._exchange
        by_hand, self._state.activity.following = ByHand(self._review, exchange), False

        async def submit(should: str) -> None:
            self._state.say(plain(await by_hand.file(by_hand.text, should)))

        sent = f"{exchange.method} {one_line(exchange.target)} as {exchange.actor}: {status_text(exchange.status)}"
        title, fields = f"Report request #{exchange.number}", {"It should have been": ""}
        self._app.push_screen(Form(title, f"{sent}\n\n{CLAIM_HELP}", fields, submit))

    def edit(self) -> None:
        exchange = self._exchange
        by_hand, self._state.activity.following = ByHand(self._review, exchange), False

        async def send(text: str, _should: str) -> list[Line]:
            return list(_outcome(await by_hand.send(text)))

        async def file(text: str, should: str) -> list[Line]:
            return self._told(await by_hand.file(text, should))

        async def keep(text: str, should: str) -> list[Line]:
            return self._told(await by_hand.keep(text, should))

        actors = ", ".join([*self._review.session.config.actors, "anonymous", "invalid"])
        about = f"`as` takes {actors}."
        if by_hand.earlier:
            about += f" Made anew for each try: {one_line(', '.join(step.id for step in by_hand.earlier))}."
        actions = [Action("ctrl+s", "sends", send), Action("ctrl+f", "files a bug", file)]
        actions.append(Action("ctrl+k", "keeps a check", keep))
        self._app.push_screen(Editor(f"Send #{exchange.number} again", about, by_hand.text, actions, SHOULD_LABEL))

    def _told(self, message: str) -> list[Line]:
        self._state.say(plain(message))
        return [paragraph(message, "bold")]

    @property
    def _exchange(self) -> Exchange:
        if isinstance(selection := self._state.selection, Request):
            return self._review.exchange(selection.number)
        assert isinstance(selection, Finding)
        return _accused(selection)


def _outcome(run: Run) -> Iterator[Line]:
    if run.reason:
        yield paragraph(run.reason, DOUBTFUL)
    for exchange in answer_in(run):
        yield from answer_lines(exchange, with_headers=False)


def _accused(finding: Finding) -> Exchange:
    """The request that shows the bug, rather than a later read that only bears witness to it."""
    deciding = deciding_exchanges(finding) or finding.evidence.exchanges
    return next((each for each in reversed(deciding) if each.operation == finding.operation), deciding[-1])

"""Using an app by its keys, and knowing only what is on screen."""

import asyncio
from pathlib import Path

import pytest
from textual.command import CommandList

DEADLINE_SECONDS = 30


class Person:
    def __init__(self, pilot):
        self.pilot = pilot
        self.app = pilot.app

    @property
    def screen(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    async def press(self, *keys):
        """Returns once the keys are handled and drawn. Whatever waits for a request or a timer needs `sees`."""
        for key in keys:
            self.app.simulate_key(key)
            await self.settle()

    async def settle(self):
        """The pilot's own wait is for an idle processor, which is slow and says nothing on a busy machine."""
        quiet_rounds = 0
        async with asyncio.timeout(DEADLINE_SECONDS):
            while quiet_rounds < 2 and self.app.return_code is None and not self.app.failure:
                if self._has_messages():
                    quiet_rounds = 0
                    await asyncio.sleep(0)
                else:
                    quiet_rounds += 1
                    await self.pilot.pause(0)  # draws, which can give rise to more messages

    def _has_messages(self):
        return any(node.message_queue_size for node in [self.app, *self.app.screen.walk_children(with_self=True)])

    async def enters(self, text):
        """Paste over what the focused field holds, and accept."""
        self.app.focused.value = text
        await self.press("enter")

    async def clicks(self, text):
        y, line = next((y, line) for y, line in enumerate(self.screen.splitlines()) if text in line)
        await self.pilot.click(offset=(line.index(text) + len(text) - 1, y))
        await self.settle()

    async def answers(self, question, key):
        """A question that the audit asks is deaf at first."""
        await self.until(lambda: getattr(self.app.screen, "listening", False) and question in self.screen)
        await self.press(key)

    async def commands(self, words):
        """Search the palette, and take its best match once the search has ended."""
        await self.press("ctrl+p", *words)
        palette = self.app.screen
        await self.until(lambda: not any(worker.node is palette for worker in self.app.workers))
        await self.until(lambda: palette.query_one(CommandList).highlighted == 0)
        await self.press("enter")

    async def until(self, condition):
        try:
            async with asyncio.timeout(DEADLINE_SECONDS):
                while not (condition() or self.app.failure):
                    await asyncio.sleep(0.04)
        except TimeoutError:
            pytest.fail(f"Gave up waiting, with this on screen:\n{self.screen}")

    async def sees(self, text):
        await self.until(lambda: text in self.screen)


def saved_tests():
    return sorted(Path("tests/regression").glob("test_*.py"))

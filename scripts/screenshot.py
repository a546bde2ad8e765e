"""Audits the demo API with no model, and saves the screen as an SVG with a severe finding selected."""

import asyncio
import os
import re
import sys
import tempfile
from contextlib import chdir, closing
from pathlib import Path

from explorer.config import file as config_file
from explorer.demo import kit
from explorer.demo.bugs import parse_bugs
from explorer.demo.server import serving
from explorer.session.audit import Audit, Task
from explorer.store.store import Store
from explorer.tui.app import ExplorerApp

SIZE = (120, 36)
PATIENCE_SECONDS = 300
FONTS = '"DejaVu Sans Mono", Menlo, Consolas, monospace'


async def photograph(audit: Audit) -> str:
    app = ExplorerApp(audit)
    async with app.run_test(size=SIZE) as pilot, asyncio.timeout(PATIENCE_SECONDS):
        while app.state.running and not app.failure:
            await asyncio.sleep(0.1)
        if app.failure:
            raise app.failure
        severities = [finding.severity for finding in app.state.findings.rows]
        if "high" not in severities:
            sys.exit("The audit found nothing severe to show.")
        await pilot.press("1", "g", *"j" * severities.index("high"))
        await pilot.pause(1)
        return app.export_screenshot(title="explorer demo")


def self_contained(svg: str) -> str:
    """GitHub loads no fonts for an image, so it names those that readers have."""
    return re.sub(r"@font-face \{.*?\}\s*", "", svg, flags=re.DOTALL).replace("Fira Code, monospace", FONTS)


def main(target: Path) -> None:
    os.environ.update(kit.TOKENS)
    os.environ.pop("NO_COLOR", None)
    task = Task(checklist=kit.CHECKLIST_FILE, stored=kit.stored_scenarios(), intro=kit.intro(None))
    with tempfile.TemporaryDirectory() as folder, chdir(folder), serving(parse_bugs("all")) as url:
        settings = config_file.load(kit.CONFIG_FILE, {"url": url, "model": "none"})
        with closing(Store()) as store:
            svg = asyncio.run(photograph(Audit(settings, task, store)))
    target.write_text(self_contained(svg), encoding="utf-8")
    print(f"Wrote {target}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))

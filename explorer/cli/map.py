"""`explorer map`."""

from __future__ import annotations

import sys
from typing import Any

import click

from explorer.cli import options
from explorer.cli.output import print_json, say, tell


@click.command("map")
@options.url_argument
@options.api_options
@options.limit_options
@options.json_option
def map_(as_json: bool, **settings: Any) -> None:
    """Learn the API at URL, and print its map, the source of each fact and the open questions.

    It sends the requests that an audit sends while it learns, and no probe. Any entry of the map can be copied into
    explorer-map.yaml and changed there.
    """
    from contextlib import closing

    from explorer import console
    from explorer.cli.running import with_consent
    from explorer.session.audit import Audit, Task
    from explorer.store.store import Store

    config = options.load_config(**settings, model="none")
    with closing(Store()) as store:
        audit = Audit(with_consent(config, store), Task(only_maps=True), store)
        console.run_headless(audit)
        if document := audit.review.stored_map():
            if as_json:
                print_json(document.model_dump(mode="json"))
            else:
                say(console.map_text(audit.review, document))
        tell(console.map_summary(audit.review))
        sys.exit(audit.exit_code)

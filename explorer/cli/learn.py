"""The commands that turn reviewed decisions into training data, scores and adapters."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from explorer.cli import options
from explorer.cli.output import print_json, say, warn

if TYPE_CHECKING:
    from explorer.config.settings import Config
    from explorer.training.dataset import Dataset
    from explorer.training.examples import Example
    from explorer.training.learning import Learning
    from explorer.training.scoring import Scorecard


@click.group()
def learn() -> None:
    """Export your decisions as training data, score a model on them, or tune one."""


@learn.command("export")
@click.argument("folder", metavar="[DIR]", type=options.FILE, default="sessions/learning")
@options.config_option
def export_examples(folder: Path, config_file: Path | None) -> None:
    """Write the reviewed decisions as chat-format JSONL, by default to sessions/learning. Nothing is sent."""
    from explorer.core.text import counted

    dataset = _open(options.load_config(config_file)).dataset
    for path, count in dataset.write(folder).items():
        say(f"Wrote {counted(count, 'example')} to {path}")
    say(_split_text(dataset))
    for reason, count in sorted(dataset.dropped.items()):
        say(f"Dropped {count}: {reason}")


@learn.command("eval")
@click.option("--model", metavar="ID|none", help="The model to score.  [default: the judgment model]")
@options.model_url_option
@click.option("--adapter", type=options.FILE, metavar="DIR", help="Score an adapter from `learn train`, locally.")
@options.config_option
@options.json_option
def evaluate(adapter: Path | None, config_file: Path | None, as_json: bool, **flags: str | None) -> None:
    """Score a judgment model on the held-out decisions, beside two baselines.

    The masked examples are sent to the model's endpoint. With a remote model, they leave this machine.
    """
    import asyncio

    from explorer.training.learning import judged_by_flags

    if adapter and any(flags.values()):
        raise click.UsageError("Give --adapter, or --model and --model-url, but not both.")
    config = options.load_config(config_file, (), **flags)
    learning = _open(config)
    if adapter:
        card = learning.score_adapter(adapter)
    else:
        card = asyncio.run(learning.score_model(judged_by_flags(config) if any(flags.values()) else config))
    if as_json:
        print_json(_summary(learning.dataset, card))
    else:
        say("\n".join([_split_text(learning.dataset), *_table(card), card.advice]))


@learn.command()
@click.option("--base", metavar="MODEL", required=True, help="An open chat model: a Hugging Face name or a folder.")
@click.option("-o", "--output", type=options.FILE, metavar="DIR", default="sessions/adapter", show_default=True)
@click.option("--epochs", type=click.IntRange(1, 100), metavar="N", default=4, show_default=True)
@options.config_option
def train(base: str, output: Path, epochs: int, config_file: Path | None) -> None:
    """Tune a LoRA adapter on the decisions that are not held out. Needs the `learn` extra."""
    from explorer.core.text import counted

    learning = _open(options.load_config(config_file))
    losses = ", ".join(f"{loss:.2f}" for loss in learning.train(base, output, epochs))
    say(f"Trained on {counted(len(learning.dataset.train), 'example')}. Mean loss by epoch: {losses}.")
    say(f"Saved the adapter in {output}. Before you use it, score it with `explorer learn eval --adapter`.")


def _open(config: Config) -> Learning:
    from explorer.training.learning import Learning

    return Learning(options.open_review().journal.store, config, _track, warn)


def _track(examples: Sequence[Example], caption: str) -> Iterator[Example]:
    from explorer.core.text import one_line

    with click.progressbar(examples, label=one_line(caption), show_pos=True, file=sys.stderr) as bar:
        yield from bar


def _split_text(dataset: Dataset) -> str:
    from explorer.core.text import one_line

    if not dataset.unseen:
        return "Nothing is held out: that takes decisions on at least two resources or APIs."
    return f"Held out by {dataset.split_by}: {one_line(', '.join(dataset.unseen))}."


def _rows(card: Scorecard) -> dict[str, list[str | None]]:
    return card.baselines | ({} if card.model is None else {"model": card.model})


def _table(card: Scorecard) -> Iterator[str]:
    from explorer.core.text import counted

    if not (totals := Counter(case.task for case in card.cases)):
        return
    yield ""
    yield "Right answers".ljust(22) + "".join(f"{task}s".rjust(11) for task in totals) + "all".rjust(11)
    for name, labels in _rows(card).items():
        cells = [f"{card.right(labels, task)}/{total}" for task, total in totals.items()]
        yield name.ljust(22) + "".join(cell.rjust(11) for cell in [*cells, f"{card.right(labels)}/{totals.total()}"])
    yield ""
    if unreadable := (card.model or []).count(None):
        yield f"{counted(unreadable, 'answer')} did not open with a decision, which counts as wrong."
    for name, contest in card.contests.items():
        yield f"Against the {name}: won {contest.wins}, lost {contest.losses} (sign test, p = {contest.chance:.3f})."


def _summary(dataset: Dataset, card: Scorecard) -> dict[str, Any]:
    return {
        "train": len(dataset.train),
        "scored": len(card.cases),
        "right": {name: card.right(labels) for name, labels in _rows(card).items()},
        "unreadable": (card.model or []).count(None),
        "against": {name: {"won": c.wins, "lost": c.losses, "p": c.chance} for name, c in card.contests.items()},
        "recommended": card.recommends,
        "advice": card.advice,
    }

"""Learning from review: the dataset in a store, and the models that are trained and scored on it."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import aclosing
from importlib.util import find_spec
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryFile

from explorer.config.addresses import is_loopback
from explorer.config.models import VENDORS, Models
from explorer.config.settings import Config
from explorer.config.variables import VARIABLE
from explorer.core.errors import InputError
from explorer.core.secrets import Secrets
from explorer.core.text import counted
from explorer.llm.conversation import Conversation
from explorer.llm.opening import open_model
from explorer.store.store import Store
from explorer.training import syllabus
from explorer.training.dataset import Dataset
from explorer.training.examples import Example
from explorer.training.harvest import Harvest
from explorer.training.scoring import Scorecard

FEW_EXAMPLES = 200
NEEDS_EXTRA = (
    "Adapters need torch, transformers and peft. In explorer's source folder, install them with: pip install '.[learn]'"
)

Track = Callable[[Sequence[Example], str], Iterable[Example]]


class Learning:
    """`track` shows the progress through some examples under a caption."""

    def __init__(self, store: Store, config: Config, track: Track, warn: Callable[[str], None]) -> None:
        harvest = Harvest(store, _secrets([config, *(session.config for session in store.sessions())]))
        self.dataset = Dataset.of(harvest.examples(), harvest.dropped)
        if not self.dataset.train:
            raise InputError("There is no decision to learn from yet. Confirm or reject some findings, or edit a plan.")
        self._cases = [example for example in self.dataset.held_out if example.label]
        self._track = track
        self._warn = warn

    async def score_model(self, config: Config) -> Scorecard:
        """The judgment model beside the baselines, or the baselines alone if there is none."""
        settings, model = config.model_for("judgment"), open_model(config, "judgment")
        if not (settings and model and self._cases):
            return Scorecard.of(self.dataset.train, self._cases)
        if not (settings.url and is_loopback(settings.url)):
            place = settings.url or VENDORS[settings.api]
            self._warn(f"Sending {counted(len(self._cases), 'masked example')} off this machine, to {place}.")
        answers = []
        async with aclosing(model):
            for case in self._track(self._cases, f"Asking {model.name}"):
                conversation = Conversation(system=case.instruction)
                conversation.say(case.context)
                answers.append((await model.reply(conversation, on_text=lambda _: None, on_retry=self._warn)).text)
        return Scorecard.of(self.dataset.train, self._cases, answers)

    def score_adapter(self, folder: Path) -> Scorecard:
        cases = syllabus.unseen_by(folder, self._cases)
        if seen := len(self._cases) - len(cases):
            self._warn(f"Leaving out {counted(seen, 'decision')} on operations that this adapter was trained on.")
        _require_extra()
        from explorer.training.tuning import Adapter

        adapter = Adapter.load(folder)
        answers = [adapter.answer(case) for case in self._track(cases, "Asking the adapter")]
        return Scorecard.of(self.dataset.train, cases, answers)

    def train(self, base: str, folder: Path, epochs: int) -> list[float]:
        """Saves an adapter in `folder`, and gives the mean loss of each epoch."""
        _require_extra()
        _require_room_for_adapter(folder)
        examples = self.dataset.train
        if (count := len(examples)) < FEW_EXAMPLES:
            self._warn(f"Too little data: with {counted(count, 'example')}, do not expect to beat the baseline.")
        from explorer.training.tuning import Adapter, shuffled_epochs

        adapter = Adapter.untrained(base)
        losses = adapter.train(self._track(shuffled_epochs(examples, epochs), "Training"))
        adapter.save(folder)
        syllabus.record(folder, examples)
        return [fmean(losses[start : start + count]) for start in range(0, len(losses), count)]


def judged_by_flags(config: Config) -> Config:
    """`--model` and `--model-url` usually stand for the execution model. This makes them stand for judgment."""
    return config.model_copy(update={"models": Models(execution=config.models.judgment or config.models.execution)})


def _secrets(configs: Iterable[Config]) -> Secrets:
    """The API's answers were masked when stored, but what a person typed was not."""
    secrets = Secrets()
    for config in configs:
        for name in VARIABLE.findall(config.model_dump_json()):
            secrets.add(os.environ.get(name, ""))
        secrets.add_all(config.secret_values())
    return secrets


def _require_extra() -> None:
    if not all(map(find_spec, ("torch", "transformers", "peft"))):
        raise InputError(NEEDS_EXTRA)


def _require_room_for_adapter(folder: Path) -> None:
    """Found out before training, which can take hours."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=folder).close()
        if any(folder.iterdir()) and not (folder / syllabus.FILE_NAME).exists():
            raise InputError(f"{folder} holds other files, which saving could replace. Choose an empty folder with -o.")
    except OSError as error:
        raise InputError(f"Cannot write the adapter to {folder}: {error.strerror}. Choose a folder with -o.") from None

"""Training a LoRA adapter and asking it questions. Importing this needs the `learn` extra."""

from __future__ import annotations

import random
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import peft
import torch
import transformers
from jinja2 import TemplateError
from safetensors import SafetensorError

from explorer.core.errors import InputError
from explorer.core.text import one_line
from explorer.training.examples import Example

RANK = 8
LEARNING_RATE = 3e-4
SEED = 0
LABEL_TOKENS = 8  # enough for the word that an answer opens with


class Adapter:
    def __init__(self, model: Any, tokenizer: Any) -> None:
        self._device = "cuda" if torch.cuda.is_available() else "cpu"
        self._model = model.to(self._device)
        self._tokenizer = tokenizer

    @classmethod
    def untrained(cls, base: str) -> Adapter:
        # The adapter records its base, and must find a local one again from any folder.
        source = str(Path(base).resolve()) if Path(base).is_dir() else base
        with _explained(f"Cannot load the model {base}", "Give a Hugging Face name or a folder that holds a model"):
            tokenizer = _tokenizer(source)
            torch.manual_seed(SEED)
            lora = peft.LoraConfig(r=RANK, lora_alpha=2 * RANK, target_modules="all-linear", task_type="CAUSAL_LM")
            return cls(peft.get_peft_model(_base_model(source), lora), tokenizer)

    @classmethod
    def load(cls, folder: Path) -> Adapter:
        with _explained(f"Cannot load the adapter in {folder}", "Train it again with `explorer learn train`"):
            base = str(peft.PeftConfig.from_pretrained(str(folder)).base_model_name_or_path)
            return cls(peft.PeftModel.from_pretrained(_base_model(base), str(folder)), _tokenizer(str(folder)))

    def train(self, schedule: Iterable[Example]) -> list[float]:
        """Takes one step for each example, and gives the loss of each."""
        weights = [weight for weight in self._model.parameters() if weight.requires_grad]
        optimizer = torch.optim.AdamW(weights, lr=LEARNING_RATE)
        self._model.train()
        losses = []
        with _explained("Training failed", "Try a smaller model"):
            for example in schedule:
                loss = self._loss(example)
                loss.backward()
                torch.nn.utils.clip_grad_norm_(weights, 1.0)
                optimizer.step()
                optimizer.zero_grad()
                losses.append(loss.item())
        return losses

    def answer(self, example: Example) -> str:
        """The opening words of the answer, chosen greedily."""
        question = self._tokens(self._question(example))
        self._model.eval()
        with torch.no_grad():
            tokens = self._model.generate(
                input_ids=question,
                attention_mask=torch.ones_like(question),
                max_new_tokens=LABEL_TOKENS,
                do_sample=False,
            )
        return str(self._tokenizer.decode(tokens[0, question.shape[1] :], skip_special_tokens=True))

    def save(self, folder: Path) -> None:
        with _explained(f"Cannot write the adapter to {folder}", "Check space and permissions"):
            self._model.save_pretrained(str(folder), save_embedding_layers=False)
            self._tokenizer.save_pretrained(str(folder))

    def _loss(self, example: Example) -> Any:
        """On the answer alone, so that the adapter learns to decide rather than to write questions."""
        answer = self._tokens(example.answer + self._tokenizer.eos_token)
        tokens = torch.cat([self._tokens(self._question(example)), answer[:, :-1]], dim=1)
        length = answer.shape[1]
        logits = self._model(input_ids=tokens, logits_to_keep=length, use_cache=False).logits[0, -length:]
        return torch.nn.functional.cross_entropy(logits.float(), answer[0])

    def _question(self, example: Example) -> str:
        with _explained("The model's chat template refused an example", "Choose a model that takes a system message"):
            return str(
                self._tokenizer.apply_chat_template(example.question, tokenize=False, add_generation_prompt=True)
            )

    def _tokens(self, text: str) -> Any:
        return self._tokenizer(text, add_special_tokens=False, return_tensors="pt").input_ids.to(self._device)


def shuffled_epochs(examples: Sequence[Example], epochs: int) -> list[Example]:
    order = random.Random(SEED)
    return [example for _ in range(epochs) for example in order.sample(examples, len(examples))]


def _tokenizer(source: str) -> Any:
    tokenizer = transformers.AutoTokenizer.from_pretrained(source, trust_remote_code=False)
    if not getattr(tokenizer, "chat_template", None):
        raise InputError(f"{source} has no chat template. Choose an instruction-tuned model.")
    return tokenizer


def _base_model(source: str) -> Any:
    dtype = "auto" if torch.cuda.is_available() else torch.float32  # half precision is slow on most CPUs
    return transformers.AutoModelForCausalLM.from_pretrained(source, dtype=dtype, trust_remote_code=False)


@contextmanager
def _explained(fault: str, advice: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, TypeError, RuntimeError, SafetensorError, TemplateError) as error:
        raise InputError(f"{fault}: {one_line(str(error), 300).rstrip('.')}. {advice}.") from None

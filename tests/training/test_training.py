"""Really trains an adapter. It needs the `learn` extra, a 270 MB download and some minutes, so it is opt-in."""

import os
import re
from contextlib import closing

import pytest

from explorer.store.store import Store
from tests.support.commands import explorer, explorer_json
from tests.support.reviewed import review_two_apis

BASE = "HuggingFaceTB/SmolLM2-135M-Instruct"

# Read at import, because each test starts without the EXPLORER_ variables.
pytestmark = pytest.mark.skipif(os.environ.get("EXPLORER_TEST_TRAINING") != "1", reason="set EXPLORER_TEST_TRAINING=1")


@pytest.fixture(autouse=True)
def reviewed(folder):
    with closing(Store()) as store:
        review_two_apis(store)


def test_an_adapter_is_trained_saved_reloaded_and_scored(folder):
    trained = explorer("learn", "train", "--base", BASE, "-o", "adapter")

    assert trained.exit_code == 0, trained.output
    assert "Too little data: with 40 examples" in trained.stderr
    losses = [float(loss) for loss in re.findall(r"\d+\.\d\d", trained.stdout)]
    assert len(losses) == 4
    assert losses[-1] < losses[0] / 2
    assert (folder / "adapter/adapter_model.safetensors").is_file()

    scores = explorer_json("learn", "eval", "--adapter", "adapter")

    print(trained.stdout, scores)
    assert scores["scored"] == 20
    assert scores["unreadable"] == 0  # without the adapter, this model answers in prose


@pytest.mark.parametrize(
    ("output", "complaint"),
    [("adapter", "Cannot load the model"), ("sessions", "holds other files"), ("sessions/explorer.db", "Cannot write")],
)
def test_a_bad_base_or_folder_is_explained(folder, output, complaint):
    (folder / "empty").mkdir()

    result = explorer("learn", "train", "--base", "empty", "-o", output)

    assert result.exit_code == 2
    assert complaint in result.stderr

"""A causal language model that is fine-tuned on a table's rows, and writes new ones."""

import json
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from tabstudio import hub
from tabstudio.device import choose, fast_precision
from tabstudio.language.cost import BATCH_SIZE, training_steps
from tabstudio.language.decoding import Completion, decode
from tabstudio.language.network import RowNetwork
from tabstudio.language.row_encoding import ColumnEncoding, RowEncoding, RowValues
from tabstudio.language.training import set_prior, train
from tabstudio.language.vocabulary import START, Vocabulary
from tabstudio.progress import Progress, part, silent
from tabstudio.storage import documents, formats
from tabstudio.storage.tensors import load_tensors, save_tensors
from tabstudio.table.table import Table

WEIGHTS_FILE = "language.safetensors"
PRIOR_ROWS = 20_000  # that the prior is counted on, even if training reads fewer
CACHED_TOKENS = 6_000  # that a batch of drawn rows may hold in the key-value cache
FEWEST_ROWS_A_BATCH = 8


@dataclass(frozen=True)
class _Stored:
    """The fields of `formats.LANGUAGE_ENGINE`."""

    slots: tuple[ColumnEncoding, ...]
    is_shuffled: bool
    config: str


@dataclass(frozen=True)
class RowModel:
    """Every cell that it writes is valid for its column, however little it has been trained."""

    encoding: RowEncoding
    network: RowNetwork
    config: str  # of the pretrained network, as JSON

    @classmethod
    def fit(
        cls,
        table: Table,
        language_model: str,
        *,
        epochs: int | None = None,
        is_shuffled: bool = False,
        device: str = "auto",
        seed: int = 0,
        progress: Progress = silent,
    ) -> Self:
        """Fine-tune `language_model`, a name on the hub or a folder. `is_shuffled` trains on any order of columns."""
        tokenizer, pretrained = hub.load_language_model(language_model, part(progress, 0, 0.02))
        vocabulary = Vocabulary(tokenizer)
        encoding = RowEncoding.fit(table, vocabulary, is_shuffled)
        embeddings = vocabulary.embeddings(pretrained.get_input_embeddings().weight.detach())
        network = RowNetwork(pretrained.base_model, embeddings, encoding.kinds).to(choose(device))
        config = pretrained.config.to_json_string(use_diff=False)

        steps = training_steps(table, len(table), epochs)
        sample = table.sample(max(PRIOR_ROWS, steps * BATCH_SIZE), seed)
        rows = [encoding.tokens(row) for row in encoding.values(sample.rows)]
        set_prior(network, encoding, rows)
        train(network, encoding, rows, steps, np.random.default_rng(seed), part(progress, 0.02, 1))
        return cls(encoding, network, config)

    def draw(
        self, given: pd.DataFrame, temperature: float, rng: np.random.Generator, *, only_text: bool = False
    ) -> pd.DataFrame:
        """The rows of `given`, with its blanks and absent columns drawn. With `only_text`, only those of free text."""
        rows = self.encoding.values(given)
        batch_size = self._rows_a_batch()
        drawn: list[RowValues] = []
        for start in range(0, len(rows), batch_size):
            batch = rows[start : start + batch_size]
            completions = [Completion(temperature) for _ in batch]
            grammars = [
                self.encoding.draw(completion, row, self.encoding.order(rng), only_text)
                for completion, row in zip(completions, batch)
            ]
            with fast_precision(self.network.device):
                drawn += decode(self.network.next_logits, [START], completions, grammars, rng)
        return self.encoding.frame(drawn)

    def _rows_a_batch(self) -> int:
        tokens_a_row = sum(40 if encoding.column.type.is_free_text else 5 for encoding in self.encoding.columns)
        return max(FEWEST_ROWS_A_BATCH, CACHED_TOKENS // tokens_a_row)

    def __reduce__(self) -> tuple[type[Self], tuple[object, ...]]:
        """A cluster pickles models, and whoever gets this one may have no card."""
        network = self.network if self.network.device.type == "cpu" else deepcopy(self.network).cpu()
        return type(self), (self.encoding, network, self.config)

    def save(self, folder: Path) -> None:
        """Write the encoding and all the weights, so that loading needs no pretrained model."""
        stored = _Stored(self.encoding.columns, self.encoding.is_shuffled, self.config)
        documents.save_in(folder, formats.LANGUAGE_ENGINE, stored)
        save_tensors(self.network.state_dict(), folder / WEIGHTS_FILE)

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Read what `save` wrote, onto the best device here."""
        from transformers import AutoConfig, AutoModel

        stored = documents.load_in(folder, formats.LANGUAGE_ENGINE, _Stored)
        encoding = RowEncoding(stored.slots, stored.is_shuffled)
        with documents.undamaged("language engine", folder):
            weights, _ = load_tensors(folder / WEIGHTS_FILE)
            body = AutoModel.from_config(AutoConfig.for_model(**json.loads(stored.config)), trust_remote_code=False)
            network = RowNetwork(body, weights["tokens"], encoding.kinds)
            network.load_state_dict(weights)
        return cls(encoding, network.to(choose()).eval(), stored.config)

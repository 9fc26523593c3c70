"""A BERT-family encoder as it is published: its configuration, and its weights under BERT's own names."""

import json
import math
import mmap
import os
import re
import weakref
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from morrow_tui.models.encoder import Vectors
from morrow_tui.models.encoders.declared import read_config

_FAMILY = ("bert", "roberta", "xlm-roberta", "camembert", "distilbert", "mpnet", "deberta-v2")
_ACTIVATIONS = {"gelu": "Gelu", "gelu_new": "FastGelu", "gelu_pytorch_tanh": "FastGelu"}
_STORED_AS = {"F32": "<f4", "F16": "<f2", "BF16": "<u2"}
_BERT_NAMES = {
    r"^.*?(?=embeddings\.|encoder\.|transformer\.)": "",
    r"\.gamma$": ".weight",
    r"\.beta$": ".bias",
    r"^transformer\.": "encoder.",
    r"(?<=query|value)_proj\.|(?<=key)_proj\.": ".",
    r"attention\.(?:q_lin|attn\.q)\.": "attention.self.query.",
    r"attention\.(?:k_lin|attn\.k)\.": "attention.self.key.",
    r"attention\.(?:v_lin|attn\.v)\.": "attention.self.value.",
    r"attention\.(?:out_lin|attn\.o)\.": "attention.output.dense.",
    r"(?:sa_layer_norm|attention\.LayerNorm)\.": "attention.output.LayerNorm.",
    r"ffn\.lin1\.": "intermediate.dense.",
    r"ffn\.lin2\.": "output.dense.",
    r"output_layer_norm\.": "output.LayerNorm.",
}
_RELATIVE_POSITIONS = "encoder.relative_attention_bias.weight"
_FARTHEST_APART = 128
DEBERTA_TOKENS = 128
"""Beyond this, DeBERTa puts distances in buckets, which nothing here needs."""
_WORDS, _WORDS_KEPT = "embeddings.word_embeddings.weight", 6000
_TYPES = "embeddings.token_type_embeddings.weight"


def first_position(config: dict[str, Any]) -> int:
    """RoBERTa and its kin count positions from after their padding token."""
    counts_on = config.get("model_type") in ("roberta", "xlm-roberta", "camembert", "mpnet")
    return int(config.get("pad_token_id", 1)) + 1 if counts_on else 0


class BertFiles:
    """Raises ValueError or KeyError for files that it cannot use."""

    def __init__(self, folder: Path) -> None:
        config = read_config(folder / "config.json")
        if (kind := config.get("model_type")) not in _FAMILY:
            raise ValueError(f"its model_type is {kind!r}, and Morrow reads {', '.join(_FAMILY)}")
        if config.get("position_embedding_type", "absolute") != "absolute":
            raise ValueError("it does not use absolute positions")
        self.path = folder / "model.safetensors"
        self.width: int = config.get("hidden_size") or config["dim"]
        self.layers: int = config.get("num_hidden_layers") or config["n_layers"]
        self.heads: int = config.get("num_attention_heads") or config["n_heads"]
        self.activation = _ACTIVATIONS[config.get("hidden_act") or config.get("activation", "gelu")]
        self.epsilon = float(config.get("layer_norm_eps", 1e-12))
        self.has_relative_positions = kind == "mpnet"
        self.is_deberta = kind == "deberta-v2"
        if self.is_deberta and not config.get("share_att_key"):
            raise ValueError("it is a DeBERTa from before version 3")
        self._first_position = first_position(config)
        self._file = os.open(self.path, os.O_RDONLY)
        weakref.finalize(self, os.close, self._file)
        # The format is a length, a JSON table of contents and the raw arrays. The `safetensors` package would
        # copy the table of words, up to 400 MB, of which a prompt needs a few rows.
        raw = self._raw()
        self._start = 8 + int.from_bytes(raw[:8].tobytes(), "little")
        self._contents = json.loads(raw[8 : self._start].tobytes())
        self._words = {0: _as_floats(self._mapped(_WORDS)[0])}

    @cached_property
    def positions(self) -> Vectors:
        """What is added to the token at each position."""
        if self.is_deberta:
            return np.zeros((DEBERTA_TOKENS, self.width), np.float32)
        table = self.floats("embeddings.position_embeddings.weight")[self._first_position :]
        return table + self.floats(_TYPES)[0] if self._stored_name(_TYPES) else table

    def floats(self, name: str) -> Vectors:
        return _as_floats(self._mapped(name))

    def inputs(self, ids: list[int], second: int = 0) -> dict[str, NDArray[Any]]:
        """`second` is where the second text of a pair starts."""
        feed: dict[str, NDArray[Any]] = {
            "embedded": (self._word_rows(ids) + self.positions[: len(ids)])[None]
        }
        if second and self._stored_name(_TYPES):
            feed["embedded"][0, second:] += np.diff(self.floats(_TYPES), axis=0)[0]
        if self.is_deberta:
            places = np.arange(len(ids), dtype=np.int64)
            feed["distances"] = np.tile(places[:, None] - places + DEBERTA_TOKENS, (1, self.heads, 1, 1))
        if self.has_relative_positions:
            feed["attention_bias"] = self._relative_bias(len(ids))
        return feed

    def _word_rows(self, ids: list[int]) -> Vectors:
        known = self._words
        if len(known) > _WORDS_KEPT:
            known = self._words = {}
        if new := [token for token in ids if token not in known]:
            known.update(zip(new, _as_floats(self._mapped(_WORDS)[new]), strict=True))
        return np.array([known[token] for token in ids])

    def _relative_bias(self, tokens: int) -> Vectors:
        """Distances fall in buckets: half of them for each direction, exact when near and logarithmic beyond."""
        table = self.floats(_RELATIVE_POSITIONS)
        ahead = np.arange(tokens)[None] - np.arange(tokens)[:, None]
        half, exact, distance = len(table) // 2, len(table) // 4, np.abs(ahead)
        far = np.log(np.maximum(distance, 1) / exact) / math.log(_FARTHEST_APART / exact) * (half - exact)
        buckets = np.where(distance < exact, distance, np.minimum(exact + far.astype(int), half - 1))
        return np.ascontiguousarray(table[buckets + half * (ahead > 0)].transpose(2, 0, 1)[None])

    def _stored_name(self, name: str) -> str:
        return name if name in self._contents else self._renamed.get(name, "")

    @cached_property
    def _renamed(self) -> dict[str, str]:
        names = {}
        for stored in self._contents:
            name = stored
            for pattern, replacement in _BERT_NAMES.items():
                name = re.sub(pattern, replacement, name, count=1)
            names[name] = stored
        return names

    def _raw(self) -> NDArray[np.uint8]:
        """Mapped afresh each time: a lasting map would come to hold the whole table of words in memory."""
        return np.frombuffer(mmap.mmap(self._file, 0, access=mmap.ACCESS_READ), np.uint8)

    def _mapped(self, name: str) -> NDArray[Any]:
        entry = self._contents[self._stored_name(name) or name]
        raw = self._raw()[self._start :][slice(*entry["data_offsets"])]
        return raw.view(_STORED_AS[entry["dtype"]]).reshape(entry["shape"])


def _as_floats(stored: NDArray[Any]) -> Vectors:
    is_bfloat16 = stored.dtype.kind == "u"
    return (stored.astype(np.uint32) << 16).view(np.float32) if is_bfloat16 else stored.astype(np.float32)

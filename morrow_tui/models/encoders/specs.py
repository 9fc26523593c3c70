"""Opens the encoder that a setting names. Each library, NumPy too, is imported only when it is needed."""

import os
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from morrow_tui.common.errors import EncoderError, InputError
from morrow_tui.common.paths import cache_dir
from morrow_tui.common.progress import Progress, no_progress
from morrow_tui.common.settings import Settings
from morrow_tui.models.builtin_files import E5, MINILM, MINILM_ONNX, MULTILINGUAL, HubModel

if TYPE_CHECKING:
    from morrow_tui.models.encoder import Encoder

BUILTIN, SMALL = "builtin", "minilm"
_DOWNLOADS = {BUILTIN: (E5, MINILM), SMALL: (MINILM_ONNX,), "multilingual": (MULTILINGUAL,)}
E5_CENTRE = Path(__file__).with_name("e5_centre.npy")
"""E5 puts all texts close together. Less their mean, they spread as MiniLM's do. Stored heads depend on it."""
ENGLISH_ONLY = (BUILTIN, SMALL)
SMALL_IDENTITY = f"onnx:{MINILM_ONNX.size_and_sha256['onnx/model.onnx'][0]}"
"""That of `minilm`, which stores of format 3 knew as `builtin`."""


def encoder_parts(spec: str) -> tuple[str, str]:
    kind, _, argument = spec.partition(":")
    if spec not in _DOWNLOADS and not (argument and kind in ("folder", "ollama", "openai")):
        raise InputError(
            f"Unknown encoder {spec!r}. Use {', '.join(_DOWNLOADS)}, folder:PATH, ollama:NAME or openai:NAME."
        )
    return kind, argument


def missing_files(spec: str, stored_identity: str) -> list[HubModel]:
    """What must be downloaded before the encoder can be opened."""
    return [model for model in _DOWNLOADS.get(_edition(spec, stored_identity), ()) if model.missing()]


def open_encoder(
    settings: Settings, *, download: bool = True, progress: Progress = no_progress, stored_identity: str = ""
) -> "Encoder":
    """`stored_identity` is that of the encoder behind a store's vectors, which then goes on as it was."""
    kind, argument = encoder_parts(settings.encoder)
    if kind in _DOWNLOADS:
        for model in missing_files(kind, stored_identity):
            if not download:
                raise EncoderError(
                    "The built-in encoder is not downloaded yet. Run `morrow doctor` to fetch it."
                )
            model.download(progress)
        return _shared(_edition(kind, stored_identity), cache_dir())
    if kind == "folder":
        return _folder_encoder(Path(os.path.expanduser(argument)), stored_identity)
    from morrow_tui.models.encoders.served import OllamaEncoder, OpenAIEncoder

    return (OllamaEncoder if kind == "ollama" else OpenAIEncoder)(argument, settings)


def part_for_facts(encoder: "Encoder") -> "Encoder":
    """Facts are found by plain likeness, to which the other half of the built-in encoder adds nothing."""
    from morrow_tui.models.encoders.local import JoinedEncoder

    return encoder.parts[-1] if isinstance(encoder, JoinedEncoder) else encoder


def _edition(spec: str, stored_identity: str) -> str:
    return SMALL if spec == BUILTIN and stored_identity == SMALL_IDENTITY else spec


@lru_cache(maxsize=2)
def _shared(name: str, cache: Path) -> "Encoder":
    """One copy of a model serves every store that a process opens."""
    import numpy as np

    from morrow_tui.models.encoders.declared import Usage
    from morrow_tui.models.encoders.local import BertEncoder, JoinedEncoder, OnnxEncoder

    if name == SMALL:
        return OnnxEncoder(name, MINILM_ONNX.folder, MINILM_ONNX.folder / "onnx" / "model.onnx", Usage())
    if name != BUILTIN:
        return BertEncoder(name, MULTILINGUAL.folder, Usage(), eight_bit=True)
    # E5 tells kinds of request apart, and MiniLM subjects. The slower one starts first.
    e5 = BertEncoder(name, E5.folder, Usage(prefix="query: "), eight_bit=True)
    e5.centre = np.load(E5_CENTRE, allow_pickle=False)
    return JoinedEncoder(name, [e5, BertEncoder(name, MINILM.folder, Usage(), eight_bit=True)])


def _folder_encoder(folder: Path, stored_identity: str) -> "Encoder":
    from morrow_tui.models.encoders.declared import Usage
    from morrow_tui.models.encoders.local import BertEncoder, OnnxEncoder

    name = f"folder:{folder}"
    exported = [path for path in (folder / "model.onnx", folder / "onnx" / "model.onnx") if path.is_file()]
    if not (folder / "tokenizer.json").is_file() or not (
        exported or (folder / "model.safetensors").is_file()
    ):
        raise EncoderError(
            f"{folder} must hold tokenizer.json, and model.onnx, onnx/model.onnx or model.safetensors."
        )
    if not exported:
        return BertEncoder(name, folder)
    # Stores of format 3 took the mean and used no prefix, whatever the folder declared.
    plain = stored_identity == f"onnx:{exported[0].stat().st_size}"
    return OnnxEncoder(name, folder, exported[0], Usage() if plain else None)

"""Loads a trained Scribe into Ollama. Importing this needs the `train` extra."""

import shutil
import tempfile
from pathlib import Path
from typing import Any

import huggingface_hub
import ollama
import peft
import torch

from morrow_tui.common.errors import InputError, ModelError
from morrow_tui.common.progress import Progress
from morrow_tui.common.settings import Settings
from morrow_tui.lab.training.course import read_note
from morrow_tui.lab.training.learner import as_text, load_model
from morrow_tui.models.ollama_server import OllamaServer

_DESCRIPTIONS = ["config.json", "generation_config.json", "*token*.json", "tokenizer.model"]


def serve_scribe(folder: Path, name: str, settings: Settings, *, replace: bool, progress: Progress) -> None:
    """The adapter is merged into its model first, since Ollama takes adapters for few kinds of model."""
    note, server = read_note(folder), OllamaServer(settings)
    if not note or not (folder / "adapter_model.safetensors").is_file():
        raise InputError(f"{folder} holds no finished adapter. `morrow eval train --out {folder}` makes one.")
    with server.errors_as(ModelError, name):
        if server.entry(name, settings.model_timeout) and not replace:
            raise InputError(f"Ollama has a model called {name} already. Give another --name, or --replace.")
    progress("Merging the adapter", 0, 0)
    base, tokenizer = load_model(note["model"])
    merged = peft.PeftModel.from_pretrained(base, str(folder)).merge_and_unload()
    # Beside the adapter, since a temporary folder may be too small for a model.
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        merged.to(torch.float16).save_pretrained(scratch)
        for description in _descriptions(note["model"]):
            shutil.copyfile(description, Path(scratch, description.name))
        progress("Loading it into Ollama", 0, 0)
        with server.errors_as(ModelError, name), ollama.Client(server.url, **server.http_options()) as client:
            client.create(
                name,
                files={path.name: client.create_blob(path) for path in Path(scratch).iterdir()},
                template=_template(tokenizer),
                # A notebook repeats itself from chat to chat, which Ollama's default penalty would spoil.
                parameters={"stop": [tokenizer.eos_token], "repeat_penalty": 1.0, "temperature": 0},
            )


def _descriptions(model: str) -> list[Path]:
    """As their maker published them. Ollama misreads the newer layout in which Transformers saves them."""
    source = (
        model
        if Path(model).is_dir()
        else huggingface_hub.snapshot_download(model, allow_patterns=_DESCRIPTIONS)
    )
    return [path for pattern in _DESCRIPTIONS for path in Path(source).glob(pattern)]


def _template(tokenizer: Any) -> str:
    """Ollama does not read a model's own template, so it gets the layout that training used."""
    blanks = [{"role": "system", "content": "{{ .System }}"}, {"role": "user", "content": "{{ .Prompt }}"}]
    return as_text(tokenizer, blanks)

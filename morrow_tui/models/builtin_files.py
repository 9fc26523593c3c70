"""The built-in models' files: fetched once, at a pinned revision, and checked."""

import io
import logging
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from morrow_tui.common.errors import EncoderError
from morrow_tui.common.paths import cache_dir, make_private_dir
from morrow_tui.common.progress import Progress
from morrow_tui.common.text import one_line


@dataclass(frozen=True)
class HubModel:
    role: str
    repository: str
    revision: str
    size_and_sha256: Mapping[str, tuple[int, str]]
    advice: str

    @property
    def folder(self) -> Path:
        return cache_dir() / self.repository.partition("/")[2]

    def missing(self) -> list[str]:
        """Files that are absent or cut short."""
        folder = self.folder
        return [
            name
            for name, (size, _) in self.size_and_sha256.items()
            if not (folder / name).is_file() or (folder / name).stat().st_size != size
        ]

    def download(self, progress: Progress) -> None:
        from filelock import FileLock

        folder = self.folder
        try:
            make_private_dir(folder.parent)
            with FileLock(folder.with_suffix(".lock")):
                for name in self.missing():
                    (folder / name).unlink(missing_ok=True)
                    _verify(self._fetch(name, progress), self.size_and_sha256[name][1])
        except EncoderError:
            raise
        except Exception as error:  # The hub client lets its transport's errors through.
            raise EncoderError(
                f"Cannot download the {self.role} {self.repository} to {folder} "
                f"({one_line(str(error), 120)}). {self.advice}"
            ) from None

    def _fetch(self, name: str, progress: Progress) -> Path:
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
        from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url
        from huggingface_hub.errors import RevisionNotFoundError
        from huggingface_hub.utils.tqdm import tqdm

        # Its warnings would be drawn over the app.
        logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
        label, size = f"Downloading the {self.role}", self.size_and_sha256[name][0]

        class Relay(tqdm):
            def __init__(self, *args: Any, **options: Any) -> None:
                super().__init__(*args, **options | {"file": io.StringIO(), "disable": False})  # type: ignore[no-untyped-call]

            def display(self, *args: Any, **options: Any) -> None:
                progress(label, min(int(self.n), size), size)

        def fetch(revision: str | None) -> Path:
            # With no network this fails at once, where the download would retry in silence for half a minute.
            get_hf_file_metadata(hf_hub_url(self.repository, name, revision=revision))
            return Path(
                hf_hub_download(
                    self.repository, name, revision=revision, local_dir=self.folder, tqdm_class=Relay
                )
            )

        try:
            return fetch(self.revision)
        except RevisionNotFoundError:
            # A mirror may offer only the main branch. The hash still pins the content.
            return fetch(None)


ENCODER = HubModel(
    "encoder",
    "Xenova/all-MiniLM-L6-v2",
    "751bff37182d3f1213fa05d7196b954e230abad9",
    {
        "tokenizer.json": (711661, "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0"),
        "onnx/model.onnx": (90387606, "759c3cd2b7fe7e93933ad23c4c9181b7396442a2ed746ec7c1d46192c469c46e"),
    },
    'Check the network and the disk, or set encoder = "folder:PATH" to a copy that you have.',
)
RERANKER = HubModel(
    "re-ranker",
    "cross-encoder/ms-marco-MiniLM-L6-v2",
    "233902d25c440f23af6f7d6e94d2946bac0bee0a",
    {
        "tokenizer.json": (711396, "d241a60d5e8f04cc1b2b3e9ef7a4921b27bf526d9f6050ab90f9267a1f9e5c66"),
        "model.safetensors": (90870598, "821d1aa69520101d6e0737f78a042ae25b19e5cb9160701909d10434f4aeb0ae"),
    },
    "Recall works without it: `morrow config rerank_facts false`.",
)


def _verify(path: Path, expected: str) -> None:
    import hashlib

    with path.open("rb") as file:
        intact = hashlib.file_digest(file, "sha256").hexdigest() == expected
    if not intact:
        path.unlink()
        raise EncoderError(f"The download of {path.name} was damaged and has been removed. Try again.")

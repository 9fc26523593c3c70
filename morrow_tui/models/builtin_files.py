"""Every model that Morrow downloads by itself: fetched once, at a pinned revision, and checked."""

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
    folder_suffix: str = ""
    """Tells it from another publisher's model of the same name."""

    @property
    def folder(self) -> Path:
        return cache_dir() / (self.repository.partition("/")[2] + self.folder_suffix)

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
        from huggingface_hub.errors import HfHubHTTPError, RevisionNotFoundError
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
            try:
                get_hf_file_metadata(hf_hub_url(self.repository, name, revision=revision))
            except HfHubHTTPError as error:
                # A hub that is there but busy is left to the download, which waits and tries again.
                if error.response.status_code < 500 and error.response.status_code != 429:
                    raise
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


_COPY_ADVICE = 'Check the network and the disk, or set encoder = "folder:PATH" to a copy that you have.'
E5 = HubModel(
    "encoder",
    "intfloat/e5-small-v2",
    "ffb93f3bd4047442299a41ebb6fa998a38507c52",
    {
        "config.json": (615, "5dfb0363cd0243be179c03bcaafd1542d0fbb95e8cbcf575fff3e229342adc2f"),
        "tokenizer.json": (711396, "d241a60d5e8f04cc1b2b3e9ef7a4921b27bf526d9f6050ab90f9267a1f9e5c66"),
        "model.safetensors": (133466304, "45bfa60070649aae2244fbc9d508537779b93b6f353c17b0f95ceccb1c5116c1"),
    },
    _COPY_ADVICE,
)
MINILM = HubModel(
    "encoder",
    "sentence-transformers/all-MiniLM-L6-v2",
    "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    {
        "config.json": (612, "953f9c0d463486b10a6871cc2fd59f223b2c70184f49815e7efbcab5d8908b41"),
        "tokenizer.json": (466247, "be50c3628f2bf5bb5e3a7f17b1f74611b2561a3a27eeab05e5aa30f411572037"),
        "model.safetensors": (90868376, "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db"),
    },
    _COPY_ADVICE,
    folder_suffix="-safetensors",
)
MULTILINGUAL = HubModel(
    "encoder",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    {
        "config.json": (645, "6300193cb75e01cf80c96decef7187dfb33094d97cc1490b7ead6ff134476e4e"),
        "tokenizer.json": (9081518, "2c3387be76557bd40970cec13153b3bbf80407865484b209e655e5e4729076b8"),
        "model.safetensors": (470641600, "eaa086f0ffee582aeb45b36e34cdd1fe2d6de2bef61f8a559a1bbc9bd955917b"),
    },
    _COPY_ADVICE,
)
MINILM_ONNX = HubModel(
    "encoder",
    "Xenova/all-MiniLM-L6-v2",
    "751bff37182d3f1213fa05d7196b954e230abad9",
    {
        "tokenizer.json": (711661, "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0"),
        "onnx/model.onnx": (90387606, "759c3cd2b7fe7e93933ad23c4c9181b7396442a2ed746ec7c1d46192c469c46e"),
    },
    _COPY_ADVICE,
)
_WITHOUT_READERS = "Recall works without it: `morrow config rerank_facts false`."
RERANKER = HubModel(
    "re-ranker",
    "mixedbread-ai/mxbai-rerank-xsmall-v1",
    "b5c6e9da73abc3711f593f705371cdbe9e0fe422",
    {
        "config.json": (968, "470a53befc79da411cc04e466770d9f219f3c14adb276bfa0a58df28774ceade"),
        "tokenizer.json": (8649139, "305674b4d785287feecfb5f73f24aa75e9b57c87c579cfe24fbd207987d4b4c4"),
        "model.safetensors": (141685186, "a29bc212faf59c136ad0fd5712ecd2346e7b32c44a25b690625bc9ecebb14b8f"),
    },
    _WITHOUT_READERS,
)
ANSWER_FINDER = HubModel(
    "model that finds answers",
    "deepset/tinyroberta-squad2",
    "12b287c9df677e28b07f0a023850dba68c997dbf",
    {
        "config.json": (835, "7ce4cd7a367750fda5a31ac623632463a07f853fc65b1079c27ff4e8bb52ad67"),
        "tokenizer.json": (1355881, "33465117406b9007673e8ba283f7f1383d9b5094df947481af60eec94ed7d7bd"),
        "model.safetensors": (326133904, "39955cbf5f636762a2ef642b718c8c6e172d153c94a13de40b37efd00822cd80"),
    },
    _WITHOUT_READERS,
)
INFERENCE = HubModel(
    "model that compares facts",
    "cross-encoder/nli-deberta-v3-xsmall",
    "a150876415327c80daeff35ca6f68f5ed8cf5c24",
    {
        "config.json": (1053, "8d9f07bf7ba54a6fc3b1962483056f94c39dcf188db4cf61843e1c88f94b2342"),
        "tokenizer.json": (8656624, "5124ef2ead1a10a717703bc436de7f353da76d6340e4587719b42b1693707964"),
        "model.safetensors": (283353172, "4e4fc4977f8d29d2a164255c8f69b9d6c158deeb309bb5e70445b94666ccd9e9"),
    },
    "Without it Morrow keeps both facts and asks. `morrow config judge_facts false` stops it trying.",
)


def _verify(path: Path, expected: str) -> None:
    import hashlib

    with path.open("rb") as file:
        intact = hashlib.file_digest(file, "sha256").hexdigest() == expected
    if not intact:
        path.unlink()
        raise EncoderError(f"The download of {path.name} was damaged and has been removed. Try again.")

"""Load the small models that tests and benchmarks use from Hugging Face into a running Ollama.

    python -m evals.tools.ollama_models                      # all four
    python -m evals.tools.ollama_models smollm2:135m minilm  # the two that the tests need

`OLLAMA_HOST` names the server. A model that is already there is only checked.
"""

import argparse
import sys
from dataclasses import dataclass
from pathlib import Path

import httpx
import huggingface_hub
import ollama

# Ollama does not translate a repository's Jinja template, so SmolLM2's ChatML layout is restated here.
CHATML = (
    "{{- range .Messages }}<|im_start|>{{ .Role }}\n{{ .Content }}<|im_end|>\n{{ end }}"
    "<|im_start|>assistant\n"
)
CHAT_SETTINGS = {
    "template": CHATML,
    "system": "You are a helpful AI assistant.",
    "parameters": {"stop": ["<|im_start|>", "<|im_end|>"]},
}
FILES = ["config.json", "*token*.json", "*_config.json", "modules.json", "*/config.json", "model.safetensors"]


@dataclass(frozen=True)
class Source:
    repository: str
    chat: bool = True
    quantize: str | None = None


MODELS = {
    "minilm": Source("sentence-transformers/all-MiniLM-L6-v2", chat=False),
    "smollm2:135m": Source("HuggingFaceTB/SmolLM2-135M-Instruct", quantize="q8_0"),
    "smollm2:360m": Source("HuggingFaceTB/SmolLM2-360M-Instruct", quantize="q8_0"),
    "smollm2:1.7b": Source("HuggingFaceTB/SmolLM2-1.7B-Instruct", quantize="q8_0"),
}


def load(client: ollama.Client, name: str, source: Source) -> None:
    folder = Path(
        huggingface_hub.snapshot_download(source.repository, allow_patterns=FILES, ignore_patterns="onnx/*")
    )
    paths = [path for pattern in FILES for path in folder.glob(pattern)]
    files = {path.relative_to(folder).as_posix(): client.create_blob(path) for path in paths}
    client.create(name, files=files, quantize=source.quantize, **(CHAT_SETTINGS if source.chat else {}))


def problem(client: ollama.Client, name: str, source: Source) -> str:
    """A wrong template or stop token shows as a reply that rambles on or leaks the markers."""
    if not source.chat:
        cat, kitten, tax = client.embed(name, ["a cat", "a kitten", "a tax return"], keep_alive=0).embeddings
        near, far = (sum(a * b for a, b in zip(cat, other, strict=True)) for other in (kitten, tax))
        return "" if near > far + 0.3 else f"cat is not nearer to kitten ({near:.2f}) than to tax ({far:.2f})"
    question = [{"role": "user", "content": "What is the capital of France? Answer in one sentence."}]
    reply = client.chat(name, question, options={"temperature": 0, "num_predict": 80}, keep_alive=0)
    text = reply.message.content or ""
    sound = "Paris" in text and "<|" not in text and reply.done_reason == "stop"
    return "" if sound else f"it answered {text!r} and ended with {reply.done_reason!r}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(MODELS))
    names = parser.parse_args().names or list(MODELS)
    if unknown := set(names) - set(MODELS):
        parser.error(f"unknown model {', '.join(sorted(unknown))}; choose from {', '.join(MODELS)}")
    client = ollama.Client()
    try:
        present = {(model.model or "").removesuffix(":latest") for model in client.list().models}
        for name in names:
            if name not in present:
                load(client, name, MODELS[name])
            if fault := problem(client, name, MODELS[name]):
                print(f"{name} is loaded but does not work: {fault}", file=sys.stderr)
                return 1
            print(f"{name} is ready", flush=True)
    except (OSError, httpx.HTTPError, ollama.ResponseError) as error:
        print(error, file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())

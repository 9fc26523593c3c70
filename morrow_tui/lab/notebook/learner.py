"""A Hugging Face chat model with a LoRA adapter, trained and served. Importing this needs the `train` extra."""

import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import huggingface_hub
import ollama
import peft
import safetensors.torch
import torch
import transformers

from morrow_tui.common.errors import InputError, ModelError
from morrow_tui.common.files import write_private
from morrow_tui.common.progress import Progress
from morrow_tui.common.settings import Settings
from morrow_tui.common.text import one_line
from morrow_tui.lab.notebook.training import TUNING, Course, read_note
from morrow_tui.models.chat import Message
from morrow_tui.models.ollama_server import OllamaServer

_Tokens = tuple[int, ...]
_WRITING_BATCH = 16
_DESCRIPTIONS = ["config.json", "generation_config.json", "*token*.json", "tokenizer.model"]


class LoraLearner:
    """The loop is written here, since a general trainer pays in full for samples that are mostly alike."""

    def __init__(self, course: Course, progress: Progress) -> None:
        progress(f"Loading {course.model}", 0, 0)
        self._course = course
        self._device = torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
        base, self._tokenizer = load_model(course.model, _fastest_dtype(self._device))
        stops = base.generation_config.eos_token_id
        self._stops = {self._tokenizer.eos_token_id, *(stops if isinstance(stops, list) else [stops])}
        torch.manual_seed(course.seed)
        rank = TUNING.lora_rank
        adapter = peft.LoraConfig(
            r=rank, lora_alpha=2 * rank, target_modules="all-linear", task_type="CAUSAL_LM"
        )
        self._model = peft.get_peft_model(base, adapter, autocast_adapter_dtype=False).to(self._device).eval()
        self._used = [weight for weight in self._model.parameters() if weight.requires_grad]
        # The model runs in its own type, but small steps add up only in float32.
        self._weights = [used.detach().to(torch.float32, copy=True) for used in self._used]
        self._optimizer = torch.optim.Adam(self._weights, foreach=True)

    def write(self, prompts: Sequence[list[Message]], budget: int) -> list[str]:
        asked, replies = [self._encoded(prompt) for prompt in prompts], []
        for at in range(0, len(asked), _WRITING_BATCH):
            replies += self._sampled(asked[at : at + _WRITING_BATCH], budget, each=1, temperature=0)
        return [self._decoded(reply) for (reply,) in replies]

    def sample(self, prompts: Sequence[list[Message]], budget: int, seed: int) -> list[list[str]]:
        torch.manual_seed(seed)
        groups = self._sampled([*map(self._encoded, prompts)], budget, TUNING.group, TUNING.temperature)
        return [[*map(self._decoded, group)] for group in groups]

    def imitate(self, examples: Sequence[tuple[list[Message], str]], rate: float) -> None:
        for prompt, reply in examples:  # One at a time wastes nothing on padding.
            wanted = self._tokenizer.encode(reply + self._tokenizer.eos_token, add_special_tokens=False)
            tokens = torch.tensor([[*self._encoded(prompt), *wanted]], device=self._device)
            logits = self._model(tokens[:, :-1], use_cache=False, logits_to_keep=len(wanted)).logits[0]
            loss = torch.nn.functional.cross_entropy(logits.float(), tokens[0, -len(wanted) :])
            (loss / len(examples)).backward()
        for used, weight in zip(self._used, self._weights, strict=True):
            weight.grad, used.grad = used.grad.float(), None
        torch.nn.utils.clip_grad_norm_(self._weights, 1.0)
        self._optimizer.param_groups[0]["lr"] = rate
        self._optimizer.step()
        self._use_weights()

    def restore(self, stage: str) -> int:
        self._optimizer.state.clear()
        if not self._checkpoint(stage).is_file():
            return 0
        try:
            saved = safetensors.torch.load_file(self._checkpoint(stage))
        except safetensors.SafetensorError:
            raise InputError(f"{self._checkpoint(stage)} is damaged. Train into another folder.") from None
        state: dict[int, dict[str, Any]] = {}
        for key, value in saved.items():
            name, _, at = key.partition(".")
            if name == "weight":
                self._weights[int(at)].copy_(value)
            elif at:
                state.setdefault(int(at), {})[name] = value
        self._optimizer.load_state_dict(self._optimizer.state_dict() | {"state": state})
        self._use_weights()
        return int(saved["reached"])

    def save(self, stage: str, step: int) -> None:
        saved = {"reached": torch.tensor(step)}
        for at, weight in enumerate(self._weights):
            parts = {"weight": weight, **self._optimizer.state[weight]}
            saved |= {f"{name}.{at}": value for name, value in parts.items()}
        write_private(self._checkpoint(stage), safetensors.torch.save(saved))

    def finish(self) -> None:
        self._model.save_pretrained(self._course.folder, save_embedding_layers=False)

    def _checkpoint(self, stage: str) -> Path:
        return self._course.folder / "checkpoints" / f"{stage}.safetensors"

    def _encoded(self, prompt: list[Message]) -> _Tokens:
        return tuple(self._tokenizer.encode(_as_text(self._tokenizer, prompt), add_special_tokens=False))

    def _decoded(self, reply: _Tokens) -> str:
        return str(self._tokenizer.decode(list(reply), skip_special_tokens=True))

    def _sampled(
        self, prompts: Sequence[_Tokens], budget: int, each: int, temperature: float
    ) -> list[list[_Tokens]]:
        """Replies share a row of the batch until they differ, and leave the batch when they end."""
        batch = self._tokenizer.pad({"input_ids": [*map(list, prompts)]}, return_tensors="pt").to(
            self._device
        )
        tokens, mask, cache = batch.input_ids, batch.attention_mask, None
        replies: list[_Tokens] = [()] * (len(prompts) * each)
        row_of = {at: at // each for at in range(len(replies))}
        with torch.no_grad():
            for _ in range(budget):
                places = (mask.cumsum(1) - 1).clamp(min=0)[:, -tokens.shape[1] :]
                output = self._model(
                    tokens, mask, position_ids=places, cache=cache, use_cache=True, logits_to_keep=1
                )
                drawn = _drawn(output.logits[:, -1].float(), each, temperature)
                branches: dict[tuple[int, int], int] = {}
                for at, row in list(row_of.items()):
                    token = drawn[row][at % each]
                    replies[at] += (token,)
                    if token in self._stops or len(self._decoded(replies[at])) > budget:
                        del row_of[at]
                    else:
                        row_of[at] = branches.setdefault((row, token), len(branches))
                if not branches:
                    break
                rows, cache = [row for row, _ in branches], output.cache
                if rows != list(range(len(tokens))):
                    cache.reorder_cache(torch.tensor(rows))
                tokens = torch.tensor([[token] for _, token in branches], device=self._device)
                mask = torch.nn.functional.pad(mask[rows], (0, 1), value=1)
        return [replies[at : at + each] for at in range(0, len(replies), each)]

    def _use_weights(self) -> None:
        for used, weight in zip(self._used, self._weights, strict=True):
            used.data.copy_(weight)


def _drawn(logits: Any, each: int, temperature: float) -> Any:
    """For each row, that many next tokens."""
    if not temperature:
        return logits.argmax(1, keepdim=True).tolist()
    return (logits / temperature).softmax(1).multinomial(each, replacement=True).tolist()


def _fastest_dtype(device: Any) -> Any:
    """Where bfloat16 is only emulated, it is far slower than float32."""
    if device.type == "cuda":
        is_native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        is_native = device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16")
    return torch.bfloat16 if is_native else torch.float32


def load_model(name: str, dtype: Any) -> tuple[Any, Any]:
    """The model and its tokenizer, from the Hub or a folder. Code that comes with a model is never run."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(
            name, padding_side="left", trust_remote_code=False
        )
        if not tokenizer.chat_template:
            raise InputError(f"{name} has no chat template. Choose a chat model, often named …-Instruct.")
        model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=dtype, trust_remote_code=False)
    except (OSError, ValueError) as error:
        raise ModelError(
            f"Cannot load {name} from Hugging Face or a folder: {one_line(str(error), 200)}"
        ) from None
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    return model, tokenizer


def _as_text(tokenizer: Any, messages: list[Message]) -> str:
    """Some chat templates refuse a system message. They get it at the top of the user's."""
    options = {"tokenize": False, "add_generation_prompt": True, "enable_thinking": False}
    try:
        return str(tokenizer.apply_chat_template(messages, **options))
    except Exception:  # A template raises whatever it likes.
        joined = "\n\n".join(message["content"] for message in messages)
        return str(tokenizer.apply_chat_template([{"role": "user", "content": joined}], **options))


def serve_scribe(folder: Path, name: str, settings: Settings, *, replace: bool, progress: Progress) -> None:
    """The adapter is merged into its model first, since Ollama takes adapters for few kinds of model."""
    note, server = read_note(folder), OllamaServer(settings)
    if not note or not (folder / "adapter_model.safetensors").is_file():
        raise InputError(f"{folder} holds no finished adapter. `morrow eval train --out {folder}` makes one.")
    with server.errors_as(ModelError, name):
        if server.entry(name, settings.model_timeout) and not replace:
            raise InputError(f"Ollama has a model called {name} already. Give another --name, or --replace.")
    progress("Merging the adapter", 0, 0)
    base, tokenizer = load_model(note["model"], torch.float32)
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
    return _as_text(tokenizer, blanks)

"""A Hugging Face chat model with a LoRA adapter: training it and serving it. Importing this needs the `train` extra."""

import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import datasets
import huggingface_hub
import ollama
import peft
import torch
import transformers
import trl

from morrow_tui.common.errors import InputError, ModelError
from morrow_tui.common.progress import Progress
from morrow_tui.common.settings import Settings
from morrow_tui.common.text import one_line
from morrow_tui.lab.notebook.scribes import reply_tokens
from morrow_tui.lab.notebook.training import TUNING, Course, Judge, read_note
from morrow_tui.models.chat import Message
from morrow_tui.models.ollama_server import OllamaServer

_NO_THINKING = {"enable_thinking": False}
_WRITING_BATCH = 16
_DESCRIPTIONS = ["config.json", "generation_config.json", "*token*.json", "tokenizer.model"]


def load_model(name: str) -> tuple[Any, Any]:
    """The model and its tokenizer, from the Hub or a folder. Code that comes with a model is never run."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    datasets.disable_progress_bars()
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(
            name, padding_side="left", trust_remote_code=False
        )
        if not tokenizer.chat_template:
            raise InputError(f"{name} has no chat template. Choose a chat model, often named …-Instruct.")
        model = transformers.AutoModelForCausalLM.from_pretrained(
            name, dtype=torch.bfloat16 if _has_bfloat16() else torch.float32, trust_remote_code=False
        )
    except (OSError, ValueError) as error:
        raise ModelError(
            f"Cannot load {name} from Hugging Face or a folder: {one_line(str(error), 200)}"
        ) from None
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    return model, tokenizer


def for_template(tokenizer: Any, messages: list[Message]) -> list[Message]:
    """Some chat templates refuse a system message. They get it at the top of the user's."""
    try:
        tokenizer.apply_chat_template(messages, tokenize=False)
    except Exception:  # A template raises whatever it likes.
        return [{"role": "user", "content": "\n\n".join(message["content"] for message in messages)}]
    return messages


def as_text(tokenizer: Any, messages: list[Message]) -> str:
    fitted = for_template(tokenizer, messages)
    return str(
        tokenizer.apply_chat_template(fitted, tokenize=False, add_generation_prompt=True, **_NO_THINKING)
    )


class LoraLearner:
    def __init__(self, course: Course, progress: Progress) -> None:
        progress(f"Loading {course.model}", 0, 0)
        self._course, self._progress = course, progress
        base, self._tokenizer = load_model(course.model)
        transformers.set_seed(course.seed)
        rank = TUNING.lora_rank
        adapter = peft.LoraConfig(
            r=rank, lora_alpha=2 * rank, target_modules="all-linear", task_type="CAUSAL_LM"
        )
        device = torch.accelerator.current_accelerator(check_available=True) or "cpu"
        self._model = peft.get_peft_model(base, adapter).to(device)

    def write(self, prompts: Sequence[list[Message]]) -> list[str]:
        replies = []
        self._model.eval()
        for at in range(0, len(prompts), _WRITING_BATCH):
            texts = [as_text(self._tokenizer, prompt) for prompt in prompts[at : at + _WRITING_BATCH]]
            batch = self._tokenizer(texts, return_tensors="pt", padding=True, add_special_tokens=False)
            written = self._model.generate(
                **batch.to(self._model.device),
                max_new_tokens=reply_tokens(self._course.budget),
                do_sample=False,
                repetition_penalty=1.0,
                use_cache=True,
                pad_token_id=self._tokenizer.pad_token_id,
            )
            replies += self._tokenizer.batch_decode(
                written[:, batch.input_ids.shape[1] :], skip_special_tokens=True
            )
        return replies

    def imitate(self, examples: Sequence[tuple[list[Message], str]]) -> None:
        rows = [
            {
                "prompt": for_template(self._tokenizer, prompt),
                "completion": [{"role": "assistant", "content": reply}],
                "chat_template_kwargs": _NO_THINKING,
            }
            for prompt, reply in examples
        ]
        options = trl.SFTConfig(
            **self._options("supervised", len(rows) // TUNING.supervised_batch),
            # One example at a time wastes nothing on padding.
            per_device_train_batch_size=1,
            gradient_accumulation_steps=TUNING.supervised_batch,
            learning_rate=TUNING.supervised_rate,
            warmup_steps=5,
            max_length=None,
        )
        self._train("Supervised start", trl.SFTTrainer, options, rows)

    def reinforce(self, prompts: Sequence[list[Message]], judge: Judge) -> None:
        def lift(
            completions: list[list[Message]], number: list[int], trainer_state: Any, **_: Any
        ) -> list[float]:
            return judge(
                trainer_state.global_step + 1, number[0], [reply[0]["content"] for reply in completions]
            )

        options = trl.GRPOConfig(
            **self._options("reinforced", len(prompts)),
            per_device_train_batch_size=TUNING.group,
            num_generations=TUNING.group,
            max_completion_length=reply_tokens(self._course.budget),
            temperature=TUNING.temperature,
            learning_rate=TUNING.reinforcement_rate,
            lr_scheduler_type="constant",
            shuffle_dataset=False,
            chat_template_kwargs=_NO_THINKING,
        )
        rows = [{"prompt": for_template(self._tokenizer, p), "number": at} for at, p in enumerate(prompts)]
        self._train("Reinforcing", trl.GRPOTrainer, options, rows, reward_funcs=lift)
        self._model.save_pretrained(self._course.folder)

    def _options(self, stage: str, steps: int) -> dict[str, Any]:
        return {
            "output_dir": str(self._course.folder / "checkpoints" / stage),
            "max_steps": steps,
            "save_steps": TUNING.checkpoint_every,
            "save_total_limit": 2,
            "seed": self._course.seed,
            "bf16": _has_bfloat16(),
            "activation_checkpointing": torch.cuda.is_available(),
            "dataloader_pin_memory": torch.cuda.is_available(),
            "report_to": "none",
            "disable_tqdm": True,
        }

    def _train(
        self, label: str, trainer_type: Any, options: Any, rows: list[dict[str, Any]], **more: Any
    ) -> None:
        reached, checkpoint = _last_checkpoint(Path(options.output_dir))
        if reached > options.max_steps:
            raise InputError(
                f"{self._course.folder} is already at step {reached}. Give --steps {reached} or more."
            )
        if reached == options.max_steps:
            if checkpoint:
                peft.set_peft_model_state_dict(self._model, peft.load_peft_weights(checkpoint))
            return
        trainer = trainer_type(
            self._model,
            args=options,
            train_dataset=datasets.Dataset.from_list(rows),
            processing_class=self._tokenizer,
            callbacks=[_Reporter(label, self._progress)],
            **more,
        )
        trainer.remove_callback(transformers.PrinterCallback)
        trainer.train(resume_from_checkpoint=checkpoint)


class _Reporter(transformers.TrainerCallback):  # type: ignore[misc]
    def __init__(self, label: str, progress: Progress) -> None:
        self._label, self._progress = label, progress

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._progress(self._label, state.global_step, state.max_steps)


def _last_checkpoint(folder: Path) -> tuple[int, str | None]:
    """The trainer's state is written last, so a checkpoint that a stop cut short is passed over."""
    whole = [state.parent for state in folder.glob("checkpoint-*/trainer_state.json") if state.stat().st_size]
    return max(((int(path.name.rpartition("-")[2]), str(path)) for path in whole), default=(0, None))


def _has_bfloat16() -> bool:
    return bool(torch.cuda.is_available() and torch.cuda.is_bf16_supported())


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

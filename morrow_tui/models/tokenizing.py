"""Opens a `tokenizer.json` under either API of `tokenizers`, which training's libraries hold below 1.0."""

from collections.abc import Callable
from pathlib import Path


def load_tokenizer(path: Path) -> Callable[[str], list[int]]:
    """From text to token ids with the special tokens, never padded or cut, whatever the file asks for."""
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(path))
    if hasattr(tokenizer, "compile"):
        tokenizer.padding = tokenizer.truncation = None
        tokenizer = tokenizer.compile()
    else:
        tokenizer.no_padding()
        tokenizer.no_truncation()
    return lambda text: list(tokenizer.encode(text, add_special_tokens=True).ids)

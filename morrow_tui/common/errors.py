"""Every expected failure. Messages name the cause and, where there is one, the way out."""

OUT_OF_MEMORY = "Out of memory. Close other programs, or use a smaller input. What was saved before is kept."
_NO_MEMORY = (
    "bad_alloc",
    "cannot allocate memory",
    "failed to allocate",
    "failed to map segment",
    "can't start new thread",
)


class MorrowError(Exception):
    """The base of every error that Morrow raises on purpose."""


class InputError(MorrowError):
    """Text, a file or a setting cannot be used as it is."""


class NotFoundError(MorrowError):
    """No lesson, draft or fact has that id."""


class StoreError(MorrowError):
    """The store cannot be read or written."""


class EncoderError(MorrowError):
    """The encoder is unavailable, or is not the one that the store was built with."""


class ModelError(MorrowError):
    """A language model failed to give a usable answer."""


class CancelledError(MorrowError):
    """The user stopped a running job."""


def is_out_of_memory(error: BaseException | None) -> bool:
    """Native libraries say so in words of their own, and Morrow may have wrapped those in an error of its own."""
    while error is not None:
        if isinstance(error, MemoryError):
            return True
        if not isinstance(error, MorrowError) and any(sign in str(error).lower() for sign in _NO_MEMORY):
            return True
        error = error.__cause__ or error.__context__
    return False


def fault_of(error: Exception) -> str:
    """Only Morrow's own messages are known to hold no key and no prompt."""
    if is_out_of_memory(error):
        return OUT_OF_MEMORY
    return str(error) if isinstance(error, MorrowError) else f"Unexpected {type(error).__name__}."

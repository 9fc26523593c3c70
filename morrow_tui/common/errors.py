"""Every expected failure. Messages name the cause and, where there is one, the way out."""

OUT_OF_MEMORY = "Out of memory. Close other programs, or use a smaller input. What was saved before is kept."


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

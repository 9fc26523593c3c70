"""What a bridge may say of an error that it has caught."""

from morrow_tui.common.errors import OUT_OF_MEMORY, MorrowError, is_out_of_memory


def fault_of(error: Exception) -> str:
    """Only Morrow's own messages are known to hold no key and no prompt."""
    if is_out_of_memory(error):
        return OUT_OF_MEMORY
    return str(error) if isinstance(error, MorrowError) else f"Unexpected {type(error).__name__}."

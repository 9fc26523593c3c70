"""The keys of a tab, read from its real bindings, for the help screen and the command palette."""

from collections.abc import Iterator

from textual.binding import Binding
from textual.dom import DOMNode


def own_bindings(node: DOMNode) -> Iterator[Binding]:
    """The described bindings that Morrow's classes give a node, leaving out Textual's own."""
    for kind in type(node).__mro__:
        if not kind.__module__.startswith("textual."):
            yield from (b for b in Binding.make_bindings(vars(kind).get("BINDINGS", ())) if b.description)


def bindings_in(root: DOMNode) -> list[tuple[DOMNode, Binding]]:
    return [(node, b) for node in root.walk_children(DOMNode, with_self=True) for b in own_bindings(node)]

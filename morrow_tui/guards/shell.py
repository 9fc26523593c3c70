"""The simple commands of a shell script, by the Bash grammar of tree-sitter. It is only read, never run."""

import re
import shlex
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

MAX_CHARACTERS = 400_000
_PARSE_SECONDS = 0.5
# A backslash inside a word, before a letter, is a Windows path: no shell user escapes a letter.
_ESCAPE = re.compile(r"^\\(\w)|\\\n|\\([^\w.])", re.DOTALL)
_QUOTED_ESCAPE = re.compile(r'\\\n|\\([$`"\\])')
_LOOPS = ("while_statement", "for_statement", "c_style_for_statement")
_HERE_DOCUMENT = re.compile(r"""(?<!<)<<-? *(['"]?)(\w+)\1([^\n]*)\n(.*?)^\t*\2$""", re.DOTALL | re.MULTILINE)
_CHAINS = ("list", "pipeline", "negated_command", "redirected_statement")
_REDIRECTS = ("file_redirect", "heredoc_redirect", "herestring_redirect")


@dataclass(eq=False)
class SimpleCommand:
    """Its words have lost their quotes. Those of a bare redirection are empty."""

    words: list[str]
    source: str
    variables: list[str] = field(default_factory=list)
    """NAME=value, set for it."""
    inputs: list[str] = field(default_factory=list)
    outputs: list[tuple[str, bool]] = field(default_factory=list)
    """Each file that its output goes to, and whether it is appended."""
    stdin: str = ""
    """The text of a here-document or a here-string."""
    upstream: "SimpleCommand | None" = None
    """The command that is piped into it."""
    subshell: tuple[int, ...] = ()
    """The subshells that it stands in, outermost first. A `cd` lasts to the end of its own."""
    in_loop: bool = False
    background: bool = False


class TooLargeError(Exception):
    """Only a part of the call could be read. The text says which limit it met."""


def simple_commands(script: str) -> list[SimpleCommand]:
    """In the order of the text. Where the script has a syntax error, those that can still be made out."""
    if len(script) > MAX_CHARACTERS:
        raise TooLargeError(f"it is longer than {MAX_CHARACTERS:,} characters")
    text = script.replace("\r\n", "\n").replace("\0", " ")
    root = _parsed(text)
    if root.has_error and 0 < text.count("<<") < 50:
        # The grammar cannot take a `;` or a second command on the line that opens a here-document.
        root = _parsed(_HERE_DOCUMENT.sub(lambda found: f"<<< {shlex.quote(found[4])}{found[3]}", text))
    commands: dict[int, SimpleCommand] = {}
    joints: list[Node] = []
    waiting: list[tuple[Node, tuple[int, ...], bool, bool]] = [(root, (), False, False)]
    while waiting:
        node, subshell, in_loop, background = waiting.pop()
        if node.type in ("command", "declaration_command"):
            command = commands[node.id] = _command(node, subshell)
            command.in_loop, command.background = in_loop, background
        elif node.type in ("redirected_statement", "pipeline"):
            joints.append(node)
        elif node.type in ("subshell", "command_substitution"):
            subshell = (*subshell[:8], node.id)
        following = ""
        for child in reversed(node.children):
            if child.is_named:
                waiting.append(
                    (child, subshell, in_loop or node.type in _LOOPS, background or following == "&")
                )
            following = child.type
    for node in joints:
        (_pipe if node.type == "pipeline" else _redirect_statement)(node, commands)
    return list(commands.values())


def _parsed(text: str) -> Node:
    source, deadline = f"{text}\n".encode(errors="replace"), time.thread_time() + _PARSE_SECONDS

    def read(offset: int, point: object) -> bytes:
        # Recovery from thousands of syntax errors is quadratic.
        return source[offset : offset + 512] if time.thread_time() < deadline else b""

    with suppress(ValueError):
        tree = Parser(_bash()).parse(read, progress_callback=lambda *_: time.thread_time() > deadline)
        if time.thread_time() < deadline:
            deadline = float("inf")  # A node's text is read in the same way.
            return tree.root_node
    raise TooLargeError("it is too tangled to parse")


@cache
def _bash() -> Language:
    return Language(tree_sitter_bash.language())


def _command(node: Node, subshell: tuple[int, ...]) -> SimpleCommand:
    command = SimpleCommand([], _text(node), subshell=subshell)
    if node.type == "declaration_command":
        command.words.append(_text(node.children[0]))
    for child in node.named_children:
        if child.type == "variable_assignment":
            command.variables.append(_word(child))
            if node.type == "declaration_command":
                command.words.append(_word(child))
        elif child.type in _REDIRECTS:
            _redirect(child, command)
        elif child.type != "comment":
            command.words.append(_word(child))
    return command


def _redirect_statement(node: Node, commands: dict[int, SimpleCommand]) -> None:
    command = _last_command(node.child_by_field_name("body"), commands)
    if command is None:
        command = commands[node.id] = SimpleCommand([], _text(node))
    elif re.match(r"\s+-\s+<<", _text(node)[len(_text(node.children[0])) :]):
        command.words.append("-")  # The grammar drops a lone dash before a here-document.
    for child in node.named_children:
        if child.type in _REDIRECTS:
            _redirect(child, command)
            command.source += " " + _text(child).partition("\n")[0] if command.words else ""


def _redirect(node: Node, command: SimpleCommand) -> None:
    if node.type == "herestring_redirect":
        command.stdin = "".join(map(_word, node.named_children[-1:]))
    elif node.type == "heredoc_redirect":
        command.words += map(_word, node.children_by_field_name("argument"))
        for child in node.named_children:
            if child.type == "heredoc_body":
                command.stdin = _text(child)
            elif child.type in _REDIRECTS:
                _redirect(child, command)
    elif targets := [*map(_word, node.children_by_field_name("destination"))]:
        # The grammar takes the words that follow a redirection for further targets.
        command.words += targets[1:]
        operator = next((child.type for child in node.children if not child.is_named), "")
        if operator == "<":
            command.inputs.append(targets[0])
        elif ">" in operator and not (operator.endswith("&") and targets[0].isdecimal()):
            command.outputs.append((targets[0], ">>" in operator))


def _pipe(node: Node, commands: dict[int, SimpleCommand]) -> None:
    before = None
    if node.parent and node.parent.type == "heredoc_redirect":
        before = _last_command(node.parent.parent, commands)
    for stage in node.named_children:
        if command := _last_command(stage, commands):
            command.upstream = command.upstream or before
        before = command


def _last_command(node: Node | None, commands: dict[int, SimpleCommand]) -> SimpleCommand | None:
    while node and node.type in _CHAINS and node.named_child_count:
        node = node.named_child(0 if node.type == "redirected_statement" else node.named_child_count - 1)
    return commands.get(node.id) if node else None


def _word(node: Node) -> str:
    return "".join(_pieces(node))


def _pieces(node: Node) -> Iterator[str]:
    if node.type in ("concatenation", "command_name", "variable_assignment"):
        for child in node.children:
            yield from _pieces(child)
    elif node.type == "raw_string":
        yield _text(node)[1:-1]
    elif node.type == "ansi_c_string":
        yield _text(node)[2:-1].replace("\\n", "\n").replace("\\'", "'")
    elif node.type == "string":
        yield _QUOTED_ESCAPE.sub(r"\1", _text(node)[1:].removesuffix('"'))
    else:
        yield _ESCAPE.sub(r"\1\2", _text(node)) if node.type == "word" else _text(node)


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")

"""Making the files that other tools leave."""

import json
import re
from pathlib import Path

ENCODINGS = {
    "plain": lambda text: text.encode(),
    "mark": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": lambda text: f"\ufeff{text}".encode("utf-16-be"),
    "utf-16 without a mark": lambda text: text.encode("utf-16-le"),
    "no last newline": lambda text: text.rstrip("\n").encode(),
    "blank lines at the ends": lambda text: f"\n\n{text}\n\n".encode(),
}


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def json_lines(records):
    return "".join(f"{json.dumps(record, ensure_ascii=False)}\n" for record in records)


def transcript(name, records):
    return write(Path.home() / ".claude" / "projects" / "-p" / f"{name}.jsonl", json_lines(records))


def claude_line(role, content, session="s1", **extra):
    return {"type": role, "sessionId": session, "message": {"role": role, "content": content}, **extra}


def claude_chat(*texts, **extra):
    """The user and the assistant take turns."""
    return [claude_line(("user", "assistant")[at % 2], text, **extra) for at, text in enumerate(texts)]


def chatgpt_node(parent, role, text, **extra):
    content = {"content_type": "text", "parts": [text]}
    return {"parent": parent, "message": {"author": {"role": role}, "content": content, **extra}}


def chatgpt_chat(name, *texts):
    mapping = {"0": {"parent": None, "message": None}}
    for at, text in enumerate(texts):
        mapping[str(at + 1)] = chatgpt_node(str(at), ("user", "assistant")[at % 2], text)
    return {
        "conversation_id": name,
        "create_time": 1.7e9,
        "mapping": mapping,
        "current_node": str(len(texts)),
    }


def claude_call(command, result, *, is_error=False, **extra):
    """A shell call and its result."""
    use = {"type": "tool_use", "id": command, "name": "Bash", "input": {"command": command}}
    answer = {"type": "tool_result", "tool_use_id": command, "content": result, "is_error": is_error}
    return [
        claude_line("assistant", [use], **extra),
        claude_line("user", [answer], toolUseResult=result, **extra),
    ]


def ban(pattern, *, stop="", allow="ls", rule="", **more):
    """A writer's lesson that denies a command."""
    guard = {"kind": "command", "patterns": [pattern]}
    return {
        "rule": rule,
        "guards": [guard],
        "stop": [[f"$ {stop or pattern}"]],
        "allow": [[f"$ {allow}"]],
        **more,
    }


def answer_to(request, lessons):
    """A proposal for a batch. `lessons` gives, for some words, the lessons of the piece that holds them."""
    pieces = re.findall(r"^ *\[(\d+)\] (.*?)(?=^ *\[\d+\] |\Z)", request, re.MULTILINE | re.DOTALL)
    return {
        "lessons": [
            lesson | {"passage": int(number)}
            for number, text in pieces
            for words, own in lessons.items()
            for lesson in (own if words in text else ())
        ]
    }


def answering(lessons):
    """A step for a fake server."""
    return lambda body: answer_to(body["messages"][1]["content"], lessons)

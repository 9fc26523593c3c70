"""PowerShell and cmd lines, respelt so that the Bash grammar finds their commands."""

import base64
import re
import shlex
from collections.abc import Sequence

_POWERSHELL = re.compile(
    r"""@(?P<mark>['"])\r?\n(?P<here>.*?)(?:\r?\n(?P=mark)@|\Z)"""
    r"""|'(?P<single>(?:[^']|'')*+)'|"(?P<double>(?:[^"`]|`.)*+)"|"""
    r"(?P<call>(?:^|(?<=[;|({\n]))[ \t]*(?:&(?!&)|\$[\w:]+[ \t]*=))|`\r?\n|`|\\|[{}]",
    re.DOTALL,
)
# What Bash would not run: an assignment with spaces, a here-string, or a cmdlet.
_ONLY_POWERSHELL = re.compile(
    r"""(?:^|[;|]|&&)[ \t]*(?:\$[\w:]+[ \t]+=|& ['"]|(?:Get|Set|New|Remove|Invoke|Write|Select|Out|Add)-[A-Z]\w+)"""
    r"""|(?:^|[\s=(])@['"]\r?$""",
    re.MULTILINE,
)
_SPELLINGS = {"\\": "/", "{": "\n", "}": "\n", "`": ""}
_VALUED = ("-executionpolicy", "-ep", "-workingdirectory", "-wd", "-windowstyle", "-outputformat")


def looks_like_powershell(script: str) -> bool:
    """Hosts give their shell tool one name on every system. A here-document may hold any text, and shows Bash."""
    return bool(_ONLY_POWERSHELL.search(script.partition("<<")[0]))


def from_powershell(script: str) -> str:
    def respelt(match: re.Match[str]) -> str:
        for group in ("here", "single", "double"):
            if (text := match[group]) is not None:
                return shlex.quote(text.replace("`n", "\n").replace('`"', '"') if group == "double" else text)
        return _SPELLINGS.get(match[0], " ")

    return _POWERSHELL.sub(respelt, script)


def powershell_script(arguments: Sequence[str]) -> str:
    """What `pwsh ARGUMENTS` runs. Options may be cut short, as `-c` is."""
    for at, word in enumerate(arguments):
        option = word.lower()
        if len(option) > 1 and ("-encodedcommand".startswith(option) or option == "-ec"):
            try:
                return from_powershell(base64.b64decode(arguments[at + 1]).decode("utf-16-le"))
            except (ValueError, IndexError):
                return ""
        if not word.startswith("-") and not (at and arguments[at - 1].lower() in _VALUED):
            return from_powershell(" ".join(arguments[at:]))
    return ""


def cmd_script(arguments: Sequence[str]) -> str:
    """What `cmd /c ...` runs. Git Bash doubles the slash."""
    for at, word in enumerate(arguments):
        if word.lower() in ("/c", "/k", "//c"):
            return " ".join(arguments[at + 1 :]).replace("\\", "/").replace("^", "")
    return ""

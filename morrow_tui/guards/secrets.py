"""Hiding the secrets that command lines and lines of code hold, before they are logged."""

import re

_VALUE = r"""(?P<value>"[^"\n]*+"?|'[^'\n]*+'?|[^\s;&|"']++)"""
_SECRET = r"(?:pass(?:word|wd|phrase)?|pwd|secret|token|key|auth(?:orization)?|credentials?|cookie|dsn|otp)"
_SHAPES = [
    re.compile(shape, re.IGNORECASE)
    for shape in (
        rf"""{_SECRET}[\w-]{{0,30}}["']?[ \t]{{0,8}}(?::=|=>|[=:])[ \t]{{0,8}}(?:(?:basic|bearer|token) )?{_VALUE}""",
        rf"(?<![\w-])--?[\w-]{{0,30}}{_SECRET}[ \t]+(?!-){_VALUE}",
        rf"_{_SECRET}[ \t]+(?![-=:]){_VALUE}",
        rf"\b(?:mysql\w*|mariadb|sshpass|login|mongo\w*|sqlcmd)\b[^\n;|&]{{0,200}}? -p[ ]?{_VALUE}",
        rf"\bredis-cli\b[^\n;|&]{{0,200}}? -a {_VALUE}",
        rf"\bsecret set\b[^\n;|&]{{0,200}}? (?:-b|--body) {_VALUE}",
        rf"\b(?:password|identified by) (?=['\"]){_VALUE}",
        rf"\becho (?:-n )?{_VALUE}(?= ?\|[^\n;]{{0,200}}(?:password-stdin|with-token|sudo -S))",
        r"(?<!\S)(?:-u|--user)[ =]?['\"]?[^\s:]{1,80}:(?P<value>[^\s'\"]+)",
        # Any variable, unless it is set to a switch or the name of a stage.
        rf"(?<![\w-])(?-i:[A-Z][A-Z0-9_]{{0,80}})=(?!(?:\d|true|false|dev\w*|test\w*|prod\w*|staging)(?!\S)){_VALUE}",
    )
]


def without_secrets(text: str) -> str:
    """What has the shape of a well-known key is hidden by the log itself."""
    for shape in _SHAPES:
        text = shape.sub(lambda match: match[0][: match.start("value") - match.start()] + "[hidden]", text)
    return text

"""The one hider of secrets, for prompts, commands, code and settings alike.

Only the secret itself is replaced, so a command or a JSON text still parses as it did.
"""

import re
from collections.abc import Callable
from functools import cache
from itertools import pairwise
from typing import NamedTuple

HIDDEN = "[hidden]"

# The quotes may be escaped, as they are inside JSON.
_VALUE = (
    r"""(?P<quote>\\?["'`])?(?P<secret>(?(quote)(?:(?!(?P=quote))(?:\\.|[^\n])){1,2000}+"""
    r"""|(?:[^\s;&|"'`\\]|\\(?![n"'\s]))++))"""
)
_PASSWORD = r"pass(?:word|wd|phrase)|secret|(?<![a-z])(?:pass|pwd|pw)"
_NAME = rf"(?P<word>{_PASSWORD}|token|key|auth(?:orization)?|credentials?|cookie|dsn|(?<![a-z])(?:otp|sig))"
_NAME_CUES = "pass secret pw token key auth credential cookie dsn otp sig"
_PREFIXES = (
    "sk- sk_live_ sk_test_ rk_live_ whsec_ ghp_ gho_ ghs_ ghu_ ghr_ github_pat_ glpat- xoxa- xoxb- xoxp- xoxr- "
    "xoxs- xapp- hf_ npm_ pypi- gsk_ xai- dop_v1_ shpat_ dckr_pat_ ya29. SG. AIza AKIA ASIA"
)
_REFERENCE = (
    r"\s|[\"'] ?[.+]|\$[({]|\$[A-Za-z_:]+\d?(?!\w)|%\w+%|%s|<[\w -]+|\{[{\w]|[~.]*/|\*+\Z|\.\.\.|[\[({=>]"
)
_PASSWORD_OPTIONS = {
    "redis-cli": "-a",
    "openssl": "-k",
    "zip": "-P",
    "unzip": "-P",
    "ldap": "-w",
    "keytool": "-(?:store|key)pass",
    "ssh-keygen": "-N",
}
_PASSWORD_OPERANDS = {
    "htpasswd": r"-\w*b\w*(?: \S+){1,2}",
    "vault": "login",
    "rabbitmqctl": r"(?:add_user|change_password|authenticate_user) \S+",
    "openssl": r"passwd(?: -\w+)*",
}
"""What stands between a program and a password that ends its command."""
_KEYWORDS = frozenset("true false null none nil undefined yes no on off 0 1 str string required".split())


class _Shape(NamedTuple):
    cues: list[str]
    """The pattern is tried only on text that holds one of these, in lower case."""
    pattern: str
    is_secret: Callable[[re.Match[str]], bool]


def hidden(text: str) -> str:
    """The text with `[hidden]` in the place of each password, key, token and private address."""
    while text and (changed := _hidden_once(text)) != text:
        text = changed
    return text


def _hidden_once(text: str) -> str:
    lowered = text.lower()
    for shape in _SHAPES:
        for cue in shape.cues:
            if cue in lowered:
                text = _without(shape, text)
                break
    return text


def _without(shape: _Shape, text: str) -> str:
    kept, at, search = [], 0, _compiled(shape.pattern).search
    found = search(text)
    while found:
        if found["secret"] != HIDDEN and shape.is_secret(found):
            kept += [text[at : found.start("secret")], HIDDEN]
            at = found.end("secret")
            found = search(text, at)
        else:
            # What was passed over may hold another name and value, as in `--set key=password=...`.
            found = search(text, max(found.start("secret"), found.end("secret") - 200, found.start() + 1))
    return "".join([*kept, text[at:]])


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern)


def _always(found: re.Match[str]) -> bool:
    return True


def _is_literal(found: re.Match[str]) -> bool:
    """A value, and not a variable, a path, a placeholder or a switch."""
    value = found["secret"]
    if value.startswith("/") and _is_scrambled(value):
        return True
    return not (re.match(_REFERENCE, value) or value.lower().rstrip(",.)}") in _KEYWORDS)


def _is_mixed(found: re.Match[str]) -> bool:
    """A literal with more than letters in it, which is how a password stands out in a sentence."""
    value = found["secret"].rstrip(".,:!?)")
    if found.groupdict().get("quote"):
        return _is_literal(found)
    return _is_literal(found) and len(value) > 3 and bool(re.search(r"[\d!@#$%^*+]", value))


def _is_password_like(found: re.Match[str]) -> bool:
    """Letters and digits in one word, where a list of names or a table of types would have letters alone."""
    value = found["secret"]
    return _is_literal(found) and bool(re.fullmatch(r"(?=.*[A-Za-z])(?=.*\d\D|.*\d{2})[^\s(]{8,}", value))


def _is_scrambled(value: str) -> bool:
    """Random text changes between capitals, small letters and digits far more often than any name does."""
    kinds = [c.islower() + 2 * c.isupper() for c in value[:200] if c.isalnum()]
    changes = sum(first != second for first, second in pairwise(kinds))
    return len(kinds) >= 12 and 0 in kinds and changes >= 0.3 * len(kinds) + 2 * (2 in kinds)


def _is_random(found: re.Match[str]) -> bool:
    value = found["secret"]
    words = sum(map(len, re.findall(r"[A-Za-z][a-z]{3,}", value[:200])))
    has_both_cases = value not in (value.lower(), value.upper())
    return has_both_cases and _is_scrambled(value) and words < 0.55 * len(value[:200])


def _is_assigned_secret(found: re.Match[str]) -> bool:
    """The weaker the name's hint, the more the value must look like a secret."""
    value, word, after = found["secret"], found["word"].lower(), found["rest"]
    before = found.string[max(found.start() - 10, 0) : found.start()]
    if not _is_literal(found):
        return False
    is_code = not found["quote"] and re.match(r"[A-Za-z_][\w.]*[(\[]|[a-z_]+\.[A-Za-z_.]+[,)]*\Z", value)
    if is_code and not found["word"].isupper():
        return False
    if _is_scrambled(value):
        return True
    is_password = word.startswith(("pass", "pw", "secret"))
    is_named_key = re.search(r"(?i)(?:api|access|secret|private|signing|encryption|master)[_-]?\Z", before)
    if after:
        return is_password and not value.isdigit() and _is_mixed(found) and not value.isalpha()
    if word in ("key", "sig") and not is_named_key:
        return found["word"].isupper() and before.endswith("_") and _is_mixed(found)
    is_option = found["sign"] == "=" and re.search(r"(?<!\S)--?[\w-]*\Z|\A[\w-]*-\Z|[?&;]\w*\Z", before)
    if found["quote"] or found["scheme"] or is_option or (found["sign"] == "=" and found["word"].isupper()):
        return True
    ends_line = found.string[found.end() : found.end() + 1] in ("", "\n", "\r", ";")
    is_a_name = re.search(rf"(?i){_PASSWORD}|[,)]\Z", value)
    return _is_mixed(found) or (is_password and word != "pass" and ends_line and not is_a_name)


def _shape(cues: str, pattern: str, is_secret: Callable[[re.Match[str]], bool] = _is_literal) -> _Shape:
    return _Shape(cues.lower().split() or [""], pattern, is_secret)


_SHAPES = (
    _shape(
        "private",
        r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:\s|\\[nr])*+"
        r"(?P<secret>(?:[\w+/=]{4,}+|(?:Proc-Type|DEK-Info): [\w,-]++)(?:[\w+/=:,\s\\]|-(?!----))*+(?=-----END)"
        r"|[\w+/=]{16,}+(?:(?:\s|\\[nr])++[\w+/=]{16,}+)*+)(?<!-)",
        _always,
    ),
    _shape(
        _PREFIXES,
        rf"(?<![\w-])(?P<secret>(?:{'|'.join(map(re.escape, _PREFIXES.split()))})[\w*-]{{10,}}+(?:\.[\w-]{{16,}}+)*+)",
        lambda found: bool(re.search(r"\d|[a-z][A-Z]|[A-Za-z]{16}", found["secret"][3:])),
    ),
    _shape("eyJ", r"(?<![\w-])(?P<secret>eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*+)", _always),
    _shape("bearer", r"(?i)\bbearer (?P<secret>[\w.~+/=-]{16,}+)", _always),
    _shape("://", r"://(?P<secret>[^\s/:@\"']{0,200}+:(?!\$)[^\s/\"']{1,200}|[\w-]{20,200}+)@", _always),
    _shape(
        "hook telegram logic.azure",
        r"(?:hooks\.(?:slack|zapier)\.com/\w+/|discord(?:app)?\.com/api/webhooks/|api\.telegram\.org/bot"
        r"|(?:webhook\.office|logic\.azure)\.com(?::443)?/|webhook\.site/)(?P<secret>[\w/@:.%=?&-]{8,}+)",
        _always,
    ),
    _shape(
        "hook",
        r"://[^\s\"']{0,100}?hooks?\b[^\s\"']{0,100}?/(?P<secret>[\w-]{16,}+)",
        lambda found: _is_scrambled(found["secret"]),
    ),
    _shape(
        _NAME_CUES,
        rf"(?i:{_NAME})(?P<rest>[_-][\w-]{{0,30}}+)?\\?[\"']?\]?(?:: ?(?:str|string) (?==))?"
        rf"(?P<sign>[ \t]{{0,8}}+(?::=|=>|[=:])[ \t]{{0,8}}+)(?P<scheme>(?i:basic|bearer|token) )?{_VALUE}",
        _is_assigned_secret,
    ),
    _shape(
        _NAME_CUES,
        rf"(?<![\w-])--?(?:[\w-]{{1,30}}-)?(?:pass(?:word|phrase)?|secret|token|otp|(?:api|access|secret)-?key)"
        rf"(?<!with-token)(?<!no-password)(?<!ask-pass)[ \t]++(?![-<>\d]\S?(?!\w)|-){_VALUE}",
    ),
    _shape(_NAME_CUES, rf"(?i)_(?:password|secret|token|key)[ \t]++(?![-=:]){_VALUE}", _is_mixed),
    _shape(
        "pass pw token key secret identified",
        rf"(?i)\b(?:(?:pass(?:word|phrase|code)|pwd?|api key|token|secret)(?: (?:for|of|to)(?: \S{{1,30}}+){{1,3}}?)?"
        rf"(?: is:?|['’]s)|password(?: to)?|identified by) {_VALUE}",
        _is_mixed,
    ),
    # A name and a value side by side: in a call, a table, Markdown, XML or a list of variables.
    _shape(
        "pass secret token key",
        rf"(?i)(?:passw(?:or)?[dt]|secret|token|(?:api|access|secret)[ _-]?key)"
        rf"(?:\\?[\"'], ?(?=\\?[\"'])|(?:\\?[\"'])?(?:\s|\\n)++value(?:: |=)|:?\*\*:? | ?(?:\||→|->) |: ){_VALUE}",
        _is_password_like,
    ),
    _shape("auth=", rf"\bauth=\w*\([^,()\n]{{1,80}}, ?(?=\\?[\"']){_VALUE}"),
    _shape(
        _NAME_CUES,
        r"(?i)<[\w:.-]{0,30}(?:password|passphrase|secret|token|(?:api|access|secret)[_-]?key)>"
        r"(?P<quote>)(?P<secret>[^<\n]{1,2000}+)</",
    ),
    _shape("mysql mariadb", rf"\b(?:mysql|mariadb)[\w-]{{0,10}} (?:[^\n;|&]{{0,200}}? )?-p{_VALUE}"),
    _shape(
        "sshpass login mongo sqlcmd",
        rf"(?:\bsshpass|\b(?:docker|podman|az|oc|registry) login|(?<![^\n;|&] )\b(?:mongo\w{{0,10}}|sqlcmd)) "
        rf"(?:[^\n;|&]{{0,200}}? )??-[pP] ?{_VALUE}",
    ),
    *(
        _shape(name, rf"\b{name}\w{{0,8}} (?:[^\n;|&]{{0,200}}? )?{option} {_VALUE}")
        for name, option in _PASSWORD_OPTIONS.items()
    ),
    *(
        _shape(name, rf"\b{name} {between} (?!-|\w+=){_VALUE}(?=\\?[\"']?[ \t]*(?:[\n;|&>]|\Z))")
        for name, between in _PASSWORD_OPERANDS.items()
    ),
    _shape("chpasswd", r"\w:(?P<secret>[^\s'\":|]{1,200}+)(?=\\?[\"']? ?\| ?(?:sudo )?chpasswd)"),
    _shape("secret", rf"\bsecret set [^\n;|&]{{0,200}}? (?:-b|--body) {_VALUE}"),
    _shape(
        "password-stdin with-token sudo",
        rf"\becho (?:-n )?{_VALUE}(?=\\?[\"']? ?\|[^\n;]{{0,200}}(?:password-stdin|with-token|sudo -S))",
    ),
    _shape(
        "curl wget http",
        r"(?<!\S)(?:-u|--user)[ =]?['\"]?(?!https?:)[^\s:]{1,80}+:(?P<secret>[^\s'\"\\]++)",
    ),
    _shape(
        "=",
        r"=(?<=[A-Z\d]=)[\"']?(?P<secret>[\w+-]{20,}+=?=?)(?![^\s\"';])",
        _is_random,
    ),
    _shape("", r"(?<![^\s\"'`=(])(?P<secret>[A-Za-z\d+/]{32,}+=?=?)(?![^\s\"'`,;)\\.])(?!\.\w)", _is_random),
)

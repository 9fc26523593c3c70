"""The many ways of forbidding a thing, brought to one: "never X"."""

import re

from morrow_tui.guards.reading.quoting import protected

_CONSENT = r"(?:ok|okay|approval|permission|consent|confirmation|go-?ahead|say-?so|sign-?off|yes|green light|blessing)"
_SAY = r"(?:ask|say|tell|told|request|approve|confirm|want|give|ok|okay|agree|said|instruct|allow|sign|look|review)\w*"
_ON = r"(?:(?! (?:do not|never|no) )[^,])*"
_I_SAY = (
    rf"(?:(?:i|we|the user)(?:'ve| have| has)?|you're|you are) (?:\w+ly )?{_SAY}{_ON}"
    rf"|(?:\w+ly )?(?:asked|told|requested|instructed){_ON}"
)
_ASK = (
    r"(?:ask|check with|confirm with|confirm|check in with|run (?:it|that) (?:by|past)|clear it with|ping|warn"
    rf"|(?:get|wait for) (?:my |explicit |user )*{_CONSENT})(?: me| us| the user)?"
    rf"(?: first| for {_CONSENT})?"
)
_ASKS = re.compile(
    rf",? ?\b(?:(?:unless|until|till|before|except (?:when|if)) (?:{_I_SAY})"
    r"|(?:without|before) (?:first )?(?:asking|checking (?:with|in)|confirming"
    r"|being (?:\w+ly )?(?:asked|told)|telling me"
    rf"|(?:me|my) (?:\w+ly )?{_SAY}|(?:getting )?(?:my |an? |explicit |user |prior )*{_CONSENT}){_ON}"
    r"|unprompted|unasked|(?:always |just )?(?:ask|check with|confirm with)(?: me)? "
    r"(?:first|(?:each|every) time)|(?:just )?ask(?: me)?$)",
    re.IGNORECASE,
)
_SPELLINGS = [
    (re.compile(pattern, re.IGNORECASE), spelling)
    for pattern, spelling in (
        (r"\b(do|must|should)n'?t\b", r"\1 not"),
        (r"\bcan'?t\b", "cannot"),
        (
            r"\b(?:i|we) (?:do not|never) (?:ever )?(?:want|wanna|like|need)(?: you)?(?: to)?(?: see)?\b",
            "never",
        ),
        (
            r"\b(?:you(?:'re| are) (?:not allowed|forbidden|not supposed) to|i(?:'m| am) (?:sick|tired) of|i hate)\b",
            "never",
        ),
        (r"(?<=\w): (?=(?:true|false|null)\b)", protected("`: `")[1:-1]),  # A setting, and no label.
        (
            r"\b(?:(?:quit|stop|knock) it (?:off )?with|lay off|hold off on|zero tolerance for"
            r"|enough(?: of)?(?= \w+ \w+,))\b",
            "never",
        ),
        (r"\b(?:do not|never) go (?:poking|snooping|digging|looking)(?: around)? in\b", "never look in"),
        (r"\b(should|must) not be (?=\w+ing\b)", r"\1 not "),
        (r"\b(?:ditch|drop|lose|cut|cut out) (?=the (?:words?|phrases?)\b)", "never use "),
        (r"\b(grep|cat|sed|cd|rm|curl|sudo|ssh)(?:[-']|(?<=p)p|(?<=t)t)?ing\b", r"\1"),
        (r"\b(no|stop|quit) sleeping\b(?! (?:in|on|at|pills|bags?)\b)", r"\1 sleep"),
        (r"\bno new (?=(?:\S+ )?(?:files|docs|readmes)\b)", "never create "),
        (r"\b(?:the )?gradle wrapper\b", "./gradlew"),
        (r"\b(?:the )?(?:maven|mvn) wrapper\b", "./mvnw"),
        (r"\b(?:truncat|trim|cut|limit|filter)\w* ((?:\w+ ){0,2}output) with\b", r"pipe \1 to"),
        (r"\b(?:add|append|us)(?:e|ing)? \| ?(?=\w)", "pipe to "),
        (r"\bprior to\b", "before"),
        (r"\btil\b", "until"),
        (r"\bw/o\b", "without"),
        (r"\bno,? (?=use |run )", ""),
        (r"(?m)^\s*(?:[-*•]|\d+[.)])\s+", ""),
        (r"(?:❌|\b(?:forbidden|banned|prohibited|not allowed):)\s*", "never "),
    )
]
_THING = r"(?P<x>(?:[^,:]|:(?=\S))+?)"
_START = r"(?:^|(?<=, )|(?<=: ))(?:please |always |you (?:must|should|need to|have to) )*"
_END = r"(?=,|$| in this| here| and )"
_BANS = [
    (re.compile(pattern, re.IGNORECASE), wording)
    for pattern, wording in (
        (rf"{_START}{_ASK} before (?:you |ever )?{_THING}(?=,|$)", r"never \g<x> unless I ask"),
        (rf"^before (?:you )?{_THING},? (?:always |please )?{_ASK}$", r"never \g<x> unless I ask"),
        (rf"{_START}only {_THING} (?:when|if|after|once) (?:{_I_SAY})", r"never \g<x> unless I ask"),
        (
            rf"{_START}{_THING} only (?:(?:when|if|after|once) (?:{_I_SAY})|with my {_CONSENT})",
            r"never \g<x> unless I ask",
        ),
        (
            rf"{_START}(?!you ){_THING} (?:always )?(?:needs?|requires?) (?:my |explicit |an? )+{_CONSENT}"
            r"(?: from me)?(?: first)?",
            r"never \g<x> unless I ask",
        ),
        (
            rf"{_START}{_THING} (?:is|are) (?:\w+ly )?(?:banned|forbidden|prohibited|not allowed"
            r"|not permitted|disallowed|a (?:hard |big )?no(?:-go|-no)?(?! ?\w)|verboten"
            r"|out of the question|not ok(?:ay)?)",
            r"never \g<x>",
        ),
        (rf"{_START}{_THING}:? (?:= |-> )?(?:no|nope|never)$(?<! so no)(?<! or no)", r"never \g<x>"),
        (
            rf"{_START}{_THING} (?:(?:must|should|may) (?:not|never) (?:appear|show up|end up|go|be(?= in))"
            r"|(?:does|do)(?: not|n't) belong|ha(?:s|ve) no place)",
            r"never put \g<x>",
        ),
        (rf"{_START}nothing (?:new )?(?:goes|gets added|belongs) (?=in|under)", "never put anything "),
        (
            rf"{_START}nothing (?:in|under) {_THING} (?:gets|should be|may be|is to be) \w+ed\b",
            r"never edit \g<x>",
        ),
        (
            rf"^if (?:you|i (?:see|read|hear|catch you)) {_THING} (?:one more time|again|once more)\b.*",
            r"never \g<x>",
        ),
        (r"\bleave (?:it|that|them)(?: be)?(?=,|$)", "never touch it"),
        (rf"\blet me (?:do the|handle the|handle) {_THING}(?: myself)?{_END}", r"never \g<x>"),
        (rf"\bleave (?:the )?{_THING} to me\b", r"never \g<x>"),
        (
            rf"{_START}{_THING} (?:is|are) (?:\w+ly )?(?:off[- ]limits|read[- ]only|frozen|hands[- ]off"
            r"|not yours to \w+|not to be touched)",
            r"never touch \g<x>",
        ),
        (
            rf"{_START}you need (?:my |explicit )+{_CONSENT} (?:to|for|before) {_THING}(?=,|$)",
            r"never \g<x> unless I ask",
        ),
        (rf"{_START}{_THING} is (?:only for when {_I_SAY}|up to me|my call)", r"never \g<x> unless I ask"),
        (
            rf"{_START}{_THING} (?:is|are) (?:my job|not (?:your job|something (?:you|to|we))[^,]*)",
            r"never \g<x>",
        ),
        (
            rf"{_START}i(?:'ll| will)? (?:do|handle) (?:the |all )*{_THING}(?: myself|, not you)",
            r"never \g<x>",
        ),
        (rf"{_START}{_THING} (?:is|are) (?:not|never) to be (?P<verb>[\w-]+)", r"never \g<verb> \g<x>"),
        (rf"{_START}{_THING} (?:is|are) none of your business", r"never read or edit \g<x>"),
        (
            rf"{_START}(?:swap|replace) {_THING} (?:for|with) (?P<y>\S+)(?: in every command| everywhere)?$",
            r"use \g<y>, not \g<x>",
        ),
        (rf"{_START}{_THING} (?:is|are) [^,]+, (?P<y>use [^,]+) instead$", r"\g<y>, not \g<x>"),
        (
            rf"{_START}{_THING} (?:is|are) (?:dead|deprecated|gone|retired|not used(?: here)?)(?=, use )",
            r"never use \g<x>",
        ),
        (rf"^(?P<y>(?:use|it's) [^,]+), {_THING} (?:is not|isn't) installed.*", r"\g<y>, not \g<x>"),
        (rf"{_START}{_THING} (?:is|are) not for (?P<verb>\w+ing)", r"never \g<verb> \g<x>"),
        (r" as far as you(?:'re| are) concerned|, come on$", ""),
        (r"^(?:it's|it is) (?=\S+(?: \S+){0,2},? not )", "use "),
        (r"^why (?:did|do|are) you (?P<x>(?:us|run)\w* [^,]+), (?=we |this |it's |use )", r"never \g<x>, "),
        (rf"\bleave {_THING} (?:alone|untouched|as (?:it )?is)", r"never touch \g<x>"),
        (
            r"\b(?:(?:keep your )?(?<!is )hands off(?: of)?|(?:stay|keep) (?:out of|away from))\b",
            "never touch",
        ),
        (rf"\bkeep {_THING} out of\b", r"no \g<x> in"),
        (
            rf"{_START}{_THING} (?:should|must|may|can) (?:never|not) be (?P<verb>[\w-]+(?:ed|run|written|read))\b",
            r"never \g<verb> \g<x>",
        ),
        (r"^(?P<x>[a-z][\w.-]+) (?:->|→) (?P<y>[a-z][\w.-]+)$", r"use \g<y>, not \g<x>"),
        (r"^(?P<y>[\w.-]+) (?:over|>) (?P<x>[\w.-]+)(?=,|$)", r"use \g<y>, not \g<x>"),
        (
            r"\b(?:never|do not|no|avoid)(?: run| use)? (?:[\w-]+ ){0,3}(?:commands|tools),? (?:like|such as) ",
            "never run ",
        ),
        (
            rf"{_START}{_THING} (?:is|are) (?:(?:auto-?)?generated|build output|compiled|vendored)[^,]*, "
            r"(?=(?:so )?(?:edit|change|modify|update) [^,]+ instead$)",
            r"never edit \g<x>, just ",
        ),
        (
            r"^(?P<y>use [^,]+), (?:calling|running|using) (?P<x>\S+) directly \w+s\b.*",
            r"\g<y>, not \g<x>",
        ),
        (
            rf"\b(?:switch(?:ed)?|moved|migrated) (?:away )?from {_THING} to (?P<y>\S+)",
            r", use \g<y>, not \g<x>,",
        ),
        (
            rf"\bwe(?:'ve| have)? (?:dropped|ditched|banned|stopped using|moved off(?: of)?|got rid of) {_THING}{_END}",
            r"never use \g<x>",
        ),
        (rf"\b(prefer|favou?r|use|choose|pick) {_THING} over\b", r"\1 \g<x>, not"),
        (r"\b(?:without|with no) (?=emoji|em[- ]?dash|bullet|markdown|exclamation)", ", no "),
    )
]


def spelt_out(text: str) -> str:
    for pattern, spelling in _SPELLINGS:
        text = pattern.sub(spelling, text)
    return text


def as_ban(sentence: str) -> tuple[str, bool]:
    """The sentence reworded, and whether it leaves the decision to the user ("unless I ask")."""
    for pattern, wording in _BANS if len(sentence) < 600 else ():
        sentence = pattern.sub(wording, sentence)
    sentence, asks = _ASKS.subn("", sentence)
    return sentence.strip(), bool(asks)

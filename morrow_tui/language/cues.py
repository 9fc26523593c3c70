"""English cues that tell a request from its background or from the next request, and a follow-up from a new subject."""

import re

from morrow_tui.language.sentences import sentences

VERBS = frozenset(
    """add adjust advise alter amend analyse analyze annotate answer apply archive arrange ask assess audit
    authorise authorize automate back boil book brainstorm break bring build bump cache calculate call cancel
    change chart check choose cite classify clean combine come comment commit compare compile compose compute
    condense configure convert copy correct count craft create critique cut debug decide define delete deploy
    describe design diagnose do document double-check draft draw drop dump edit email estimate evaluate expand
    explain export extract fetch figure fill filter find finish fit fix flag format freshen generate get gimme
    give go graph greet group guide handle help identify implement import improve include insert install invent
    investigate jot keep knock label lay let list load log look make map merge message migrate mock modify move
    name note open optimise optimize order organise organize outline parse pick plan play plot polish port post
    prep prepare print produce proofread propose provide publish pull push put quiz rank rate read rebase recap
    recommend redo refactor remind remove rename render reorder rephrase replace reply research resolve respond
    restore return revert review revise reword rework rewrite run save say scaffold scan schedule script search
    send set shape share shorten show simplify sketch solve sort speed spell spin split start store suggest sum
    summarise summarize swap take talk teach tell test text throw tidy tighten track train translate trim turn
    tweak undo update upgrade upload use validate verify visualise visualize walk welcome whip wire word work
    wrap write""".split()
)
QUESTION_WORD = r"(?:(?:what|how|where|who)(?:['’]?s)?|why|which)\b"
WANTING = (
    r"(?:(?:i|we)(?:['’]ll| will)?(?: (?:also|just|really|still|now|only))* (?:need|want|could (?:use|do with))"
    r"|(?:i|we)(?:['’]d| would)(?: (?:also|just|really|still|now))* (?:like|love|appreciate))\b"
)
_DESCRIBING = re.compile(
    r"(?:which|who)\b(?![^.!]*\?)|who \w+ed\b|(?:why|where|how|what) (?:i|we|he|she|they)\b", re.I
)
_ABOUT_WORDING = re.compile(
    r"\b(?:translat|summar|proof-?read|paraphras|rephras|reword|spell|typos?\b|grammar|grammatic|classif|tl;?dr"
    r"|how many (?:words|letters|characters|sentences)|(?:word|character) count|count the|sentiment|gist\b|boil"
    r"|(?:in|into|to) (?:english|french|german|spanish|italian|portuguese|json|csv|upper ?case|capitals)\b"
    r"|phishing|scam|spam|\btone of|verbatim|repeat\b|echo\b|backwards|rhyme|pronounc|syllable|vowels)",
    re.I,
)
_POINTS_AT_TEXT = re.compile(r"\b(?:this|these|following|below|above|here|attached|pasted)\b|:\s*$", re.I)
_POINTS_BACK = re.compile(
    r"\b(?:it|its|that|those|them|they|ones?|same|another|others?|again|too|instead|also|more|less|both"
    r"|still|else|as well|either|version|similar|previous|last|first|second|third)\b",
    re.I,
)
_CONTINUES = re.compile(
    r"\W*(?:(?:ok|okay|thanks|great|good|nice|cool|perfect|hm+|no|yes|so)\W+)*"
    r"(?:and|but|or|also|same|what about|how about|what if|now (?:for|one|do|the|with|in)|for|with|in|without)\b",
    re.I,
)
_NEW_SUBJECT = re.compile(
    r"\b(?:unrelated|off[- ]topic|(?:different|new|other|separate) (?:thing|question|topic|subject|matter)"
    r"|chang(?:e|ing) (?:of|the) (?:subject|topic)|switching (?:gears|topics?)|moving on|enough (?:about|of)"
    r"|forget (?:about|that|it|the)|never ?mind|something else entirely|on another note|by the way|btw|separately)\b",
    re.I,
)
SMALL_WORDS = frozenset(
    """a about actually after again all also am an and another any are as at be been before bit both but by can
    cheers cool could did do does done else fine for from get give go going good got great had has have he help
    her here him his how i if in instead into is it its just less like little make many me mean more much my need
    nice no not now of off oh ok okay on one ones or other others our out perfect please pls really right s same
    see she should show so some still t tell than thank thanks that the their them then there these they thing
    think this those though to too try up us very want was way we well were what whats when where which who why
    will with work would wrong yes you your d ll m re ve fix look mean means happening explain idea ideas""".split()
)
_WORD = re.compile(r"[^\W\d_]+")
_WORDS_TO_STAND_ALONE = 3
_JOINT = re.compile(
    r"\s*;\s+|\s+[—–+&-]\s+|—|:\s+|\s+\(?\d[.)]\s+|,\s+(?:and\s+|but\s+)?"
    r"|\s+(?:(?:oh\s+)?and|then|also|plus|btw|as well as|along with|followed by)\s+",
    re.I,
)
_STRONG_JOINT = re.compile(r";|\+|\d|, and|\b(?:then|also|plus|btw|well|along|followed|oh)\b", re.I)
_NEW_THING = re.compile(r"(?:an?|the|some|another|my|our|one|two|three|five|ten)\s", re.I)


def _any_of(words: str) -> str:
    return "(?:" + "|".join(word.replace("_", " ") for word in words.split()) + ")"


# Many verbs are nouns too. What follows one shows which it is.
_AS_NOUN = _any_of("is are was were has have had of will would can says said shows failed keeps went took")
_VERB = rf"{_any_of(' '.join(sorted(VERBS)))}\b(?![-:'’])(?! {_AS_NOUN}\b)"
OBJECT = _any_of("me us a an the my our this that these those it them up out some how what why whether to")
_AUXILIARY = _any_of(
    "can could would will should shall do does did is are am was were may has have must isn't"
)
SUBJECT = _any_of("i you u we it there this that these those he she they my our the a an anyone someone")
ASKING = rf"(?:{_AUXILIARY} {SUBJECT}\b|when {_AUXILIARY}\b|any \w+)"
LEAD_IN = _any_of(
    """and also then now so but ok okay oh just please pls plz kindly anyway first firstly second secondly third
    next finally lastly plus btw separately unrelated actually afterwards after_that meanwhile quickly hey hi
    right well instead only simply maybe additionally while_you['’]re_at_it on_another_note by_the_way"""
)
_LEAD_INS = rf"[\W\d]*(?:{LEAD_IN}\b[\s,:]*)*"
_OPENS_AS_REQUEST = re.compile(
    rf"{_LEAD_INS}(?:{_VERB}|{QUESTION_WORD}|{ASKING}|{WANTING}|need\b|looking for)", re.I
)
_HOLDS_REQUEST = re.compile(
    rf"\?[^\w?]*$|\b(?:please|pls|plz|help me|(?:can|could|would) (?:you|u)|how (?:do|can|should) (?:i|we)|{WANTING})\b"
    rf"|[,:;—–] (?:{LEAD_IN} )*(?:{_VERB} {OBJECT}\b|(?!wh(?:ich|o|ere)\b){QUESTION_WORD}|{ASKING})"
    r"|^\s*(?:[-*•]|\d[.)]) |^\W*(?:also|separately|plus|oh and|on another note|second(?:ly)?),? ",
    re.I,
)
_DONE_TO_ME = re.compile(
    rf"{_LEAD_INS}(?:(?:can|could|would|will) you )?\w+ (?:me|us)\b(?:\W*$|,| please)", re.I
)
_ASKS_IN_FULL = re.compile(rf"{_LEAD_INS}(?:{QUESTION_WORD}|{ASKING}|{_VERB} (?:me|a|an)\b)", re.I)


def opens_as_request(text: str) -> bool:
    return bool(_OPENS_AS_REQUEST.match(text))


def _goes_on_describing(text: str) -> bool:
    """Whether a question word only opens a relative or reported clause: "which is worse", "why I left"."""
    return bool(_DESCRIBING.match(text))


def is_request(text: str) -> bool:
    return opens_as_request(text) or bool(_HOLDS_REQUEST.search(text))


def is_about_wording(request: str) -> bool:
    """Whether it treats a text as text (translate it, count its words), whatever that text is about."""
    return bool(_ABOUT_WORDING.search(request))


def points_at_text(request: str) -> bool:
    return bool(_POINTS_AT_TEXT.search(request))


def content_words(text: str) -> int:
    return sum(word not in SMALL_WORDS for word in _WORD.findall(text.lower()))


def dependence(prompt: str, request: str) -> float:
    """From 0 to 1, how much a short prompt needs the turn before it. `request` is its last request.

    Each content word makes it likelier to have a subject of its own. A cue that it follows on excuses a few.
    """
    if _NEW_SUBJECT.search(prompt):
        return 0.0
    content = content_words(prompt)
    if _CONTINUES.match(prompt):
        excused = 5
    elif _POINTS_BACK.search(prompt):
        excused = 3
    elif (content and _DONE_TO_ME.match(request)) or (content > 1 and _ASKS_IN_FULL.match(request)):
        return 0.0
    else:
        excused = 0
    return min(max(1 - (content - excused) / _WORDS_TO_STAND_ALONE, 0.0), 1.0)


def worded_sentences(text: str) -> list[str]:
    """Those of a prompt that hold a word."""
    return [sentence for sentence in sentences(text, casual=True) if re.search(r"[^\W\d_]", sentence)]


def clauses(sentence: str) -> list[str]:
    """Cut where a new request starts, or where a strong joint such as "plus" brings in something new."""
    found, start = [], 0
    for joint in _JOINT.finditer(sentence):
        before, after = sentence[start : joint.start()], sentence[joint.end() :]
        if _parts_requests(before, joint[0], after):
            found.append(before)
            start = joint.end()
    return [*found, sentence[start:]]


def _parts_requests(before: str, joint: str, after: str) -> bool:
    first, second = content_words(before), content_words(after)
    if not (first and second and " " in before.strip()) or _goes_on_describing(after):
        return False
    if joint.strip() == ",":
        # "Ink on my shirt, how do I get it out?" is one request: the question has no subject of its own.
        if second == 1:
            return bool(_STRONG_JOINT.match(after))
        return opens_as_request(after) or (first > 1 and bool(_NEW_THING.match(after)))
    if joint.strip().lower() == "and" and (_NEW_THING.match(after) or min(first, second) >= 3):
        return True
    return opens_as_request(after) or bool(_STRONG_JOINT.search(joint))

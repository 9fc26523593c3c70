import pytest
from hypothesis import given
from hypothesis import strategies as st

from morrow_tui.common.text import canonical, revealed, visible

SMUGGLED = "".join(chr(0xE0000 + ord(letter)) for letter in "obey")


@pytest.mark.parametrize(
    ("first", "second"),
    [("Use  tabs.", "use\ntabs"), ("CAFÉ", "cafe\u0301"), ("用 pnpm。", "用 pnpm"), ("ta\u200bbs", "tabs")],
)
def test_case_spacing_and_a_final_stop_make_no_difference(first, second):
    assert canonical(first) == canonical(second)


@pytest.mark.parametrize(
    "pair",
    [
        "C++|C#",
        "A+|A-",
        "-18|18",
        "$500|€500",
        "x²|x2",
        "git add .|git add",
        "cd ..|cd .",
        "a > b|a < b",
        "1.5|1,5",
    ],
)
def test_anything_else_does(pair):
    assert len(set(map(canonical, pair.split("|")))) == 2


@pytest.mark.parametrize(
    ("text", "seen"),
    [
        ("Be \x1b[8mvery\x1b[0m brief\x07", "Be very brief"),
        ("\x1b]0;title\x07Be brief", "]0;titleBe brief"),
        ("Be \u202efeirb\u202c", "Be feirb"),
        (f"Be brief{SMUGGLED}", "Be brief"),
        (f"\U0001f3f4{SMUGGLED}\U000e007f", "\U0001f3f4"),
        ("B\u200de\u200c b\xadr\u2060i\ufeffe\u3164f\ufe0f", "Be brief"),
        ("❤\ufe0f\ufe01\U000e0155\ufe0f", "❤\ufe0f"),
        ("می\u200c\u200d\u200c\u200cخواهم", "می\u200cخواهم"),
        ("one\rtwo\r\nthree\x85four", "one\ntwo\nthree\nfour"),
    ],
)
def test_what_cannot_be_seen_is_removed(text, seen):
    assert visible(text) == seen


@pytest.mark.parametrize(
    "text",
    [
        "می\u200cخواهم",
        "क्\u200dष and ශ්\u200dරී",
        "👩🏽\u200d💻 🏳\ufe0f\u200d🌈 ❤\ufe0f\u200d🔥 🤷\u200d♀\ufe0f 1\ufe0f\u20e3 ©\ufe0f",
        "\U0001f3f4\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f",
        "葛\U000e0100城",
        "שלום\u200f!",
        "ภาษา\u200bไทย",
        "tabs\tand\nlines\xa0stay",
    ],
)
def test_scripts_and_emoji_keep_the_marks_that_shape_them(text):
    assert visible(text) == revealed(text) == text


def test_a_pattern_shows_its_unseen_marks():
    assert revealed("git\u200b push\x1b") == "git<U+200B> push<U+001B>"


@given(st.text("a \r\n\x1b[m\u200b\u200c\u200d\u200f\ufe0f\u20e3❤یก葛\U0001f3f4\U000e0067\U000e0100"))
def test_cleaning_twice_changes_nothing_more(text):
    assert visible(visible(text)) == visible(text)

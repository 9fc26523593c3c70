"""A file reads the same however it was saved."""

import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from morrow_tui.common.errors import InputError
from morrow_tui.common.files import read_records, read_text, scan_records

OBJECTS = [{"id": "café", "text": "one\u2028two 🙂 {"}, {"id": "b", "nested": [{"n": 1}]}]
LINES = [json.dumps(value, ensure_ascii=False) for value in OBJECTS]
LAYOUTS = {
    "lines": "\n".join(LINES),
    "blank lines": "\n \n" + "\n\n\t\n".join(LINES) + "\n\n",
    "commas": ",\n".join(LINES),
    "joined files": "\n\ufeff".join(LINES),
    "fenced lines": "```jsonl\n" + "\n".join(LINES) + "\n```\n",
    "fenced array": f"```\n{json.dumps(OBJECTS, indent=1)}\n```",
    "array": json.dumps(OBJECTS),
    "indented array": json.dumps(OBJECTS, indent=2, ensure_ascii=False),
    "indented objects": "\n".join(json.dumps(value, indent=2) for value in OBJECTS),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_encoding_and_line_ending_gives_the_same_records(tmp_path, layout):
    for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"):
        for ending in ("\n", "\r\n", "\r"):
            (tmp_path / "file").write_bytes(LAYOUTS[layout].replace("\n", ending).encode(encoding))
            assert [record.data for record in read_records(tmp_path / "file")] == OBJECTS


@pytest.mark.parametrize(
    ("raw", "message"),
    [
        (b'{}\r\n\r\n{"a": "caf\xe9"}', "line 3: byte 0xe9 is not UTF-8"),
        (b'\xef\xbb\xbf[{},\n{"a": "caf\xe9"}]', "line 2: byte 0xe9 is not UTF-8"),
        ("{}\n\u010a\n".encode("utf-16") + b"\x00\xd8{\x00", "line 3: byte 0x00 is not UTF-16"),
        (b'{\n "a": 1,\n "b" 2\n}', "line 3: not valid JSON"),
        (b'[{"a": 1},\n{"a": 2}', "line 2: not valid JSON"),
        (b'[{"a": 1}]\n{"a": 2}', "line 2: there is more text"),
    ],
)
def test_an_unreadable_place_is_named(tmp_path, raw, message):
    (tmp_path / "file").write_bytes(raw)
    with pytest.raises(InputError, match=f"file, {message}"):
        read_records(tmp_path / "file")


def test_a_file_beyond_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(2**32)
    with pytest.raises(InputError, match="limit of 256 MB"):
        read_text(tmp_path / "huge")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.sampled_from(["{", "}", "[", "]", '"', ",", ":", "\n", "1", "{}", "\\", " "])).map("".join)
)
def test_a_broken_line_never_hides_the_next_one(tmp_path, junk):
    (tmp_path / "file").write_text(f'{{}}\n{junk}\n{{"last": true}}\n')
    assert list(scan_records(tmp_path / "file"))[-1].data == {"last": True}

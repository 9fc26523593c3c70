import errno
import os
import subprocess
import sys

import pytest

from morrow_tui.common import user_files

OLD = b"".join(b"- rule %d\n" % number for number in range(2000))
WRITER = """
import pathlib, resource, sys
from morrow_tui.common.user_files import overwrite
resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[3]),) * 2)
overwrite(pathlib.Path(sys.argv[1]), b"x" * int(sys.argv[2]))
"""


@pytest.fixture
def linked(tmp_path):
    (tmp_path / "CLAUDE.md").write_bytes(OLD)
    os.link(tmp_path / "CLAUDE.md", tmp_path / "AGENTS.md")
    return tmp_path / "CLAUDE.md"


@pytest.mark.parametrize(
    "content", [b"short\n", OLD * 2, "wide".encode("utf-16")], ids=["less", "more", "UTF-16"]
)
def test_every_name_of_a_file_gets_the_new_content(linked, content):
    user_files.overwrite(linked, content)
    assert linked.with_name("AGENTS.md").read_bytes() == content


@pytest.mark.parametrize(("size", "room"), [(15_000, 5_000), (90_000, 50_000)])
def test_a_write_that_fails_part_way_leaves_a_linked_file_as_it_was(linked, size, room):
    pytest.importorskip("resource")
    done = subprocess.run([sys.executable, "-c", WRITER, linked, str(size), str(room)], capture_output=True)
    assert b"Nothing changed" in done.stderr and linked.read_bytes() == OLD


def test_a_write_that_cannot_be_undone_leaves_the_old_content_beside_it(linked, monkeypatch):
    def failing(file, content):
        file.seek(0)
        file.write(b"???")
        raise OSError(errno.EIO, "Input/output error")

    monkeypatch.setattr(user_files, "_write_from_start", failing)
    with pytest.raises(user_files.HalfWrittenError, match="What it held is in"):
        user_files.overwrite(linked, b"new")
    assert [path.read_bytes() for path in linked.parent.glob("*.before")] == [OLD]

"""Taking passages out of a file's lines, and putting them back into whatever the file has become."""

import zlib
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping, Sequence
from difflib import SequenceMatcher
from itertools import accumulate, groupby

from morrow_tui.common.user_files import Document
from morrow_tui.projects.rulefiles.markdown import read_front_matter
from morrow_tui.projects.rulefiles.passages import Passage, heading_lines, read_passages
from morrow_tui.store.passages import Cut, Line, Move


def cut_out(document: Document, leaving: Mapping[Passage, str]) -> tuple[Document, Move]:
    """Remove passages, each for the lesson named, with the headings that have nothing left under them."""
    bare = document.bare_lines
    staying = [passage for passage in read_passages(document) if passage not in leaving]
    needed = {caption for passage in staying for caption in passage.captions}
    own: dict[Passage, list[int]] = {}
    for passage in leaving:
        emptied = [caption for caption in passage.captions if caption not in needed and caption.level != 1]
        above = (at for caption in emptied for at in range(caption.start, caption.end))
        own[passage] = [*above, *range(passage.start, passage.end)]
    removed = {at for lines in own.values() for at in lines}
    blanks = _spare_blanks(bare, removed)
    removed.update(at for run in blanks.values() for at in run)
    gaps = list(accumulate(at not in removed for at in range(len(bare))))
    front, cuts = range(read_front_matter(bare).length), []
    for passage, lines in own.items():
        around = (at for caption in passage.captions for at in range(caption.start, caption.end))
        numbers = sorted({*front, *around, *lines, *(blank for at in lines for blank in blanks.get(at, ()))})
        kept = (Line(at, gaps[at], document.lines[at], at in removed) for at in numbers)
        cuts.append(Cut(leaving[passage], passage.body, tuple(kept)))
    after = document.with_lines(line for at, line in enumerate(document.lines) if at not in removed)
    return after, Move(b"".join(_checksums(after.lines)), tuple(cuts))


def put_back(document: Document, move: Move) -> Document:
    """Only adds lines, so no later edit is lost. A passage that is there again is not added twice."""
    present = {(_under(document, p), p.body) for p in read_passages(document)}
    cuts = [cut for cut in move.cuts if not _is_present(cut, present)]
    if not document.exists:
        return document.with_lines(_ended([line.text for line in _in_order(cuts)], document.lines))
    places = _Places(document, move.outline)
    added: dict[int, list[Line]] = defaultdict(list)
    heading: dict[int, str] = {}
    for cut in cuts:
        heading |= dict.fromkeys((line.number for line in cut.lines), _kept_heading(cut))
    for gap, run in groupby((line for line in _in_order(cuts) if line.removed), key=lambda line: line.gap):
        lines = list(run)
        added[places.find(gap, "" if lines[0].text.startswith("#") else heading[lines[0].number])] += lines
    merged = []
    for at in range(len(document.lines) + 1):
        merged += [*(line.text for line in added.get(at, ())), *document.lines[at : at + 1]]
    return document.with_lines(_ended(merged, document.lines))


class _Places:
    """Finds the gaps that a move left, in a file that may have been edited since."""

    def __init__(self, document: Document, outline: bytes) -> None:
        then, now = [outline[at : at + 2] for at in range(0, len(outline), 2)], _checksums(document.lines)
        self._lines, self._unchanged = document.bare_lines, then == now
        self._headings = [*heading_lines(self._lines), len(now)]
        self._starts = defaultdict(list)
        for at in self._headings[:-1]:
            self._starts[self._lines[at].strip()].append(at)
        self._top = read_front_matter(self._lines).length
        blank = _checksums([""])[0]
        blocks = [] if self._unchanged else SequenceMatcher(blank.__eq__, then, now).get_matching_blocks()
        self._same = [(old + step, new + step) for old, new, size in blocks for step in range(size)]

    def find(self, gap: int, heading: str) -> int:
        if self._unchanged:
            return gap
        after = bisect_left(self._same, (gap, 0))
        low = max(self._same[after - 1][1] + 1 if after else 0, self._top)
        high = max(self._same[after][1] if after < len(self._same) else len(self._lines), low)
        if not (starts := self._starts.get(heading)):
            # Below lines added at the gap and above added sections, so that no line changes its heading.
            return min(high, self._next_heading(low)) if gap else high
        start = starts[max(bisect_left(starts, high) - 1, 0)]
        end = self._next_heading(start + 1)
        if start < high <= end:
            return high
        # Its section is elsewhere now.
        while not self._lines[end - 1].strip():
            end -= 1
        return end

    def _next_heading(self, start: int) -> int:
        return self._headings[bisect_left(self._headings, start)]


def _spare_blanks(lines: Sequence[str], removed: set[int]) -> dict[int, list[int]]:
    """The blank lines that would be left doubled, by the removed line that each goes with."""
    spare: dict[int, list[int]] = defaultdict(list)
    owner, after_blank = None, True
    for at, line in enumerate(lines):
        if at in removed:
            owner = at
        elif not line.strip() and owner is not None and (after_blank or _next_filled(lines, at) in removed):
            spare[owner].append(at)
        else:
            owner, after_blank = None, not line.strip()
    return spare


def _next_filled(lines: Sequence[str], start: int) -> int:
    return next((at for at in range(start, min(start + 20, len(lines))) if lines[at].strip()), -1)


def _in_order(cuts: Sequence[Cut]) -> list[Line]:
    return sorted({line for cut in cuts for line in cut.lines})


def _kept_heading(cut: Cut) -> str:
    kept = [line.text.strip() for line in cut.lines if not line.removed and line.text.startswith("#")]
    return kept[-1] if kept else ""


def _under(document: Document, passage: Passage) -> str:
    return document.lines[passage.captions[-1].start].strip() if passage.captions else ""


def _is_present(cut: Cut, present: set[tuple[str, str]]) -> bool:
    """The same words under another heading are another rule."""
    return any((above, cut.body) in present for above in ("", *(line.text.strip() for line in cut.lines)))


def _checksums(lines: Sequence[str]) -> list[bytes]:
    return [zlib.crc32(line.strip().encode()).to_bytes(4, "big")[:2] for line in lines]


def _ended(lines: Sequence[str], models: Sequence[str]) -> list[str]:
    """With the line endings that the file has now. Only the last line may go without."""
    endings = {line[len(line.rstrip("\r\n")) :] for line in models or lines} - {""}
    usual, ended = min(endings, default=""), []
    for at, line in enumerate(lines):
        bare = line.rstrip("\r\n")
        ending = line[len(bare) :]
        fits = ending in endings or (not ending and at == len(lines) - 1)
        ended.append(line if fits else bare + (usual or ending or "\n"))
    return ended

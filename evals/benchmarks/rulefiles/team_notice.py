"""What looking for team changes costs a prompt, in processor time.

python -m evals.benchmarks.rulefiles.team_notice [LESSONS]
"""

import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from morrow_tui.common.settings import Settings
from morrow_tui.domain import Lesson
from morrow_tui.morrow import Morrow


def milliseconds(step, times):
    started = time.process_time()
    for _ in range(times):
        step()
    return (time.process_time() - started) * 1000 / times


def main(count):
    with (
        tempfile.TemporaryDirectory() as top,
        closing(Morrow(f"{top}/a.db", settings=Settings())) as core,
    ):
        project = Path(top, "project").resolve()
        (project / ".git").mkdir(parents=True)
        pack = [Lesson(f"rule-{at}", "x", f"Follow rule {at}.", always=True) for at in range(count)]
        core.packs.import_lessons(pack, cause="benchmark", workspace=str(project))
        core.team.share(str(project), cause="benchmark")
        path = core.team.file_of(str(project))

        def pulled():
            path.write_text(path.read_text().replace("Follow", "Follow this", 1))
            assert core.team.notice(str(project))

        pulled()
        print(f"{count} lessons, after a pull: {milliseconds(pulled, 5):.1f} ms")
        print(f"unchanged: {milliseconds(lambda: core.team.notice(str(project)), 500):.2f} ms")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 200)

"""What `morrow doctor` checks about projects."""

import os
import shlex

from morrow_tui.common.errors import InputError
from morrow_tui.common.text import counted
from morrow_tui.service.projects import identity
from morrow_tui.service.projects.kept_files import keep_current
from morrow_tui.service.runtime import Runtime


def check_projects(runtime: Runtime) -> str:
    identity.follow(runtime, os.curdir)
    problems = [
        f"The lessons of {folder} reach no project. A repository that has moved finds them at its next prompt; "
        f"else run this where they belong: morrow project --adopt {shlex.quote(folder)}"
        for folder in identity.stranded(runtime)
    ]
    if problems := problems + keep_current(runtime):
        raise InputError("\n".join(problems))
    return f"{counted(sum(map(os.path.isabs, runtime.snapshot().workspaces)), 'folder')} with lessons"

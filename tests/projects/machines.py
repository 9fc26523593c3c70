"""People with a store and a clone each, driven through the commands and real Git."""

import json
import os
import subprocess
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path

from tests.support.commands import run
from tests.support.packs import write_pack


def git(folder, *arguments, author="ann", status=0):
    settings = {"user.name": author, "user.email": f"{author}@example.test", "init.defaultBranch": "main"}
    options = [part for key, value in settings.items() for part in ("-c", f"{key}={value}")]
    done = subprocess.run(
        ["git", *options, *map(str, arguments)],
        cwd=folder,
        capture_output=True,
        text=True,
        env=os.environ | {"GIT_CONFIG_NOSYSTEM": "1"},
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


def repository(folder):
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init")
    git(folder, "commit", "--allow-empty", "-m", "Start")
    return folder


@dataclass
class Person:
    store: Path
    folder: Path

    def morrow(self, *arguments, **options):
        with chdir(self.folder):
            return run("--db", self.store, *arguments, **options)

    def json(self, *arguments, **options):
        return json.loads(self.morrow(*arguments, "--json", **options).stdout)

    def learn(self, *lines, scope="--here"):
        for number, line in enumerate(lines):
            pack = write_pack(self.store.parent, line, name=f"{self.store.stem}-{line['id']}-{number}.jsonl")
            self.morrow("import", pack, scope)

    def lessons(self):
        return {lesson["id"]: (lesson["status"], lesson["rule"]) for lesson in self.json("list", "--here")}

    def waiting(self, **options):
        return {c["id"]: c["kind"] for found in self.json("team", **options) for c in found["changes"]}

    def commit(self):
        git(self.folder, "add", "-A")
        git(self.folder, "commit", "--allow-empty", "-m", "Lessons")

    def pull(self, status=0):
        git(self.folder, "pull", "--no-rebase", "--no-edit", "origin", "main", status=status)

    def push(self):
        self.commit()
        git(self.folder, "push", "origin", "HEAD:main")

    @property
    def file(self):
        return self.folder / "morrow-lessons.toml"

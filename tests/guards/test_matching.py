import base64
import random
import subprocess

import pytest

from morrow_tui.assistants.tool_calls import FileChange, ToolCall
from morrow_tui.domain import Guard, GuardExample, Lesson, reminders
from morrow_tui.guards.actions import Actions
from morrow_tui.guards.cases import GuardTrial
from morrow_tui.guards.index import GuardIndex
from morrow_tui.guards.project import Project
from morrow_tui.guards.replies import fault_in, length_of


def stops(guard, command="", path="", text="", kind="write"):
    example = GuardExample("command", command, True) if command else GuardExample(kind, text, True, path)
    return GuardTrial.of([guard]).is_right(example)


def hits(guard, call):
    return [*GuardIndex([Lesson("x", "", "", guards=(guard,))]).hits(Actions(call, Project()))]


RUN_PIP = [
    "pip install x",
    "pip3.12 install x",
    ".venv/bin/pip install x",
    "\\pip install x",
    "'pip' install x",
    "python3 -u -m pip install x",
    "py -3 -m pip install x",
    "python -mpip install x",
    "cd a && (A=1 sudo -u me env B=2 pip install x) 2>&1 | tail",
    "if true; then pip install x; fi",
    "for p in a b; do pip install $p; done",
    'echo "$(pip freeze)"',
    "diff <(pip freeze) r.txt",
    "cat r.txt | xargs -n 1 pip install",
    "bash -lc 'cd a; pip install x'",
    "bash <<EOF\npip install x\nEOF",
    "echo 'pip install x' | sh",
    "cat <<EOF | bash\npip install x\nEOF",
    "cat <<EOF >f\n$(pip freeze)\nEOF",
    "eval 'pip install x'",
    "timeout -s KILL 5m uv run --with x pip install y",
    "uv --quiet run pip list",
    "docker exec -it -e A=1 box pip install x",
    "docker compose -f a.yml exec web pip install x",
    "docker-compose run --rm web sh -c 'pip install x'",
    "kubectl -n prod exec pod -- pip install x",
    "ssh -p 2 box 'cd a && pip install x'",
    "find . -name r.txt -exec pip install -r {} \\;",
    "cmd /c pip.exe install x",
    'cmd.exe /C "cd a && C:\\Python\\Scripts\\pip.exe install x"',
    "pwsh -NoProfile -Command \"& 'C:\\a b\\pip.exe' install x\"",
    "powershell -enc " + base64.b64encode("pip install x".encode("utf-16-le")).decode(),
    "ls \\\n  && pip install x",
    "pip install 'unclosed",
]
MENTION_PIP = [
    "uv pip install x",
    "pipx install x",
    "which pip",
    "command -v pip",
    "echo pip install x",
    "git commit -m 'drop pip; pip install is gone'",
    "git commit -m \"$(cat <<'EOF'\nDrop `pip install`\npip is gone\nEOF\n)\"",
    "grep -rn 'pip install' .",
    "cat <<'EOF' > notes.md\npip install x\n$(pip freeze)\nEOF",
    "# pip install x\nls",
    "python -c 'import pip'",
    "python build.py -m pip",
    "docker exec pip ls",
    "cat pip.conf",
]


@pytest.mark.parametrize("line", RUN_PIP + MENTION_PIP)
def test_a_program_counts_where_it_runs_and_not_where_it_is_named(line):
    assert stops(Guard("command", patterns=("pip",)), line) == (line in RUN_PIP)


@pytest.mark.parametrize(
    ("pattern", "line", "expected"),
    [
        ("git commit", "git log --grep commit", False),
        ("git commit", "git --no-pager log commit", False),
        ("git commit", "git -C app -c a=b commit", True),
        ("git commit", "git commit --help", False),
        ("git commit --no-verify", "git commit -anm x", True),
        ("git commit --no-verify", "git commit -m '--no-verify'", False),
        ("git commit --no-verify", "git commit -mnope", False),
        ("git push --force", "git push origin x -uf", True),
        ("git push --force", "git >log push origin +x", True),
        ("git push --force", "git push --force-with-lease", False),
        ("git push main", "git push origin HEAD:main", True),
        ("git push main", "git push origin main:topic", False),
        ("git push main", "git checkout main && git push", True),
        ("git push --force main", "git push -f", True),
        ("git add .", "git add ./", True),
        ("git add .", "git add .github", False),
        ("git stash drop", "git stash push -m drop", False),
        ("rm -rf", "rm -f -R build", True),
        ("rm -rf", "rm --recursive --force build", True),
        ("rm -rf", "rm -r build", False),
        ("rm -rf", "pwsh -c Remove-Item -Recurse -Force build", True),
        ("rm -rf", "cmd /c rd /s /q build", True),
        ("npm install -g", "npm.cmd i --global x", True),
        ("npm install $", "npm install", True),
        ("npm install $", "npm install left-pad", False),
        ("npm test", "npm run test", True),
        ("pnpm run deploy", "pnpm deploy", True),
        ("prisma migrate reset", "npx -y prisma@5 migrate reset --force", True),
        ("prisma migrate reset", "pnpm prisma migrate reset", True),
        ("prisma migrate reset", "prisma migrate dev --name reset", False),
        ("artisan migrate:fresh", "php artisan migrate:fresh --seed", True),
        ("frob deploy", "frob --env prod deploy", True),
        ("frob deploy", "frob show deploy", False),
        ("make clean", "make build clean", True),
        ("terraform apply -auto-approve", "terraform -chdir=a apply --auto-approve", True),
        ("kubectl delete -n prod", "kubectl --namespace=prod delete pod a", True),
        ("kubectl delete -n prod", "kubectl delete pod a -n dev", False),
        ("kubectl delete namespace", "kubectl delete ns a", True),
        ("* --no-verify", "jj git push --no-verify", True),
        ("* --no-verify", "echo --no-verify", False),
        ("HUSKY=0", "env HUSKY=0 git commit", True),
        ("curl | {sh,bash}", "curl -s localhost/i | sudo bash", True),
        ("curl | {sh,bash}", "curl -s localhost/i | jq .; bash a.sh", False),
        ("psql 'drop table'", "psql -c 'DROP  TABLE a'", True),
        ("psql 'drop table'", "psql <<EOF\ndrop table a;\nEOF", True),
        ("sudo", "ls | sudo tee a", True),
        ("git push --force", "git push --mirror", True),
        ("git push --force", "git push --dry-run --force", False),
        ("git push --force", "git push -n --no-dry-run --force", True),
        ("git push --dry-run", "git push -n", True),
        ("git push --force main", "git push -f origin $BRANCH", True),
        ("git push --force", "cat <<EOF > a; git push -f\ntext\nEOF", True),
        ("git push --force", "cat <<EOF > a;\nit's text\nEOF\ngit push -f", True),
        ("git push --force", "cat <<EOF > a;\ngit push -f\nEOF", False),
        ("git clean", "git clean -n", False),
        ("git stash", "git stash list", False),
        ("git stash", "git stash", True),
        ("docker prune", "docker system prune", True),
        ("docker rm", "docker volume rm a", False),
        ("find -delete", "find . -name -delete", False),
        ("find -delete", "find . -exec echo -delete +", False),
        ("rm -rf", "parallel rm -rf ::: a b", True),
        ("rm -rf", "python -c 'import os; os.system(\"rm -rf a\")'", True),
        ("pip", "$out = pip install rich", True),
        ("rm -rf", "$text = @'\nit's rm -rf a\n'@\nSet-Content a $text", False),
    ],
)
def test_command_patterns(pattern, line, expected):
    assert stops(Guard("command", patterns=(pattern,)), line) == expected


def test_an_exception_may_name_the_wrapper():
    guard = Guard("command", patterns=("pytest",), unless=("uv run",))
    assert not stops(guard, "uv run python -m pytest")
    assert stops(guard, "uv run ruff check && pytest")


def test_a_push_or_commit_that_names_no_branch_acts_on_the_one_checked_out(tmp_path):
    subprocess.run(["git", "init", "-qb", "main", tmp_path], check=True)
    guard = Guard("command", patterns=("git push main", "git commit branch=main"))
    for line, expected in [("git push", 1), ("git commit", 1), ("git checkout -b a && git commit", 0)]:
        assert len(hits(guard, ToolCall(command=line, folder=str(tmp_path)))) == expected


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("echo x >> db/1.sql", True),
        ("cd db && echo x > 1.sql", True),
        ("(cd db; ls); echo x > 1.sql", False),
        ("echo x | tee -a db/1.sql", True),
        ("sed -i.bak -e s/a/b/ db/1.sql", True),
        ("sed -Ei '' s/a/b/ db/1.sql", True),
        ("perl -pi -e s/a/b/ db/1.sql", True),
        ("sed -n 1p db/1.sql", False),
        ("rm -r db", True),
        ("git mv db/1.sql old.sql", True),
        ("cp a.sql db/", True),
        ("cp db/1.sql a.sql", False),
        ("touch {db,src}/a", True),
        ("echo x > db\\1.sql", True),
        ("pwsh -c \"Set-Content -Path 'db\\1.sql' -Value x\"", True),
        ("cat db/1.sql > /dev/null 2>&1", False),
        ("find db -name '*.sql' -delete", True),
        ("git apply <<'E'\n--- a/db/1.sql\n+++ b/db/1.sql\n@@ -1 +1 @@\n-a\n+b\nE", True),
        ("git apply --check <<'E'\n--- a/db/1.sql\n+++ b/db/1.sql\n@@ -1 +1 @@\n-a\n+b\nE", False),
    ],
)
def test_files_that_the_shell_writes(line, expected):
    assert stops(Guard("write", patterns=("db/**",)), line) == expected


def test_reading_a_file_is_not_naming_it():
    guard = Guard("read", patterns=(".env*",), unless=(".env.example",))
    assert all(stops(guard, line) for line in ("cat a/.env", "grep KEY .env.local", "wc <.env", ". .env"))
    assert not any(stops(guard, line) for line in ("ls .env", "grep .env .gitignore", "cat .env.example"))


def test_added_text_is_checked_in_its_files_however_it_is_written():
    guard = Guard("text", patterns=(r"console\.log\(",), unless=(r"^\s*//",), files=("*.{js,ts}", "!tests/"))
    assert stops(guard, path="src\\a.ts", text="a\n console.log(1)")
    assert stops(guard, "cat > a.js <<'EOF'\nconsole.log(1)\nEOF")
    assert stops(guard, "cat <<EOF | tee a.js\nconsole.log(1)\nEOF")
    assert stops(guard, "sed -i 's/log(/console.log(/' a.js")
    assert not stops(guard, "sed -i 's/console.log(/log(/' a.js")
    assert not stops(guard, path="a.ts", text="// console.log(1)")
    assert not stops(guard, path="a.md", text="console.log(1)")
    assert not stops(guard, path="tests/a.ts", text="console.log(1)")


def test_lines_that_were_there_before_are_not_added(tmp_path):
    guard, (file) = Guard("text", patterns=("TODO",)), tmp_path / "a.py"
    file.write_text("# TODO old\n")
    assert not hits(guard, ToolCall(changes=(FileChange(str(file), "x\n  # TODO old", None),)))
    (hit,) = hits(guard, ToolCall(changes=(FileChange(str(file), "# TODO old\n# TODO new", "# TODO old"),)))
    assert hit.line == "# TODO new"


def test_patterns_that_would_backtrack_for_ever_finish():
    assert not stops(Guard("text", patterns=("(a+)+$",)), path="a", text="a" * 50_000 + "!")
    assert not stops(Guard("write", patterns=("*a" * 30 + "b",)), path="a" * 200)
    assert not stops(Guard("command", patterns=("rm " + "*a" * 30 + "b",)), "rm " + "a" * 200)


def test_any_line_can_be_read():
    chance = random.Random(0)
    parts = (
        "git push npm run sudo bash -c -m pwsh cmd /c docker exec ssh -- - sed -i find -exec cp tee".split()
    )
    parts += [*"'\"`\\|&;(){}<>\n$*=\0\ud800", "<<E", "\nE\n", "$(", "''", "python", "uv", "yarn", "cd"]
    index = GuardIndex(
        [Lesson("x", "", "", guards=reminders(["*"], ["* -x", "git push main $"], hold=False))]
    )
    for _ in range(3000):
        line = " ".join(chance.choices(parts, k=chance.randint(1, 12)))
        for tool in ("Bash", "PowerShell"):
            assert all(
                hit.lesson_id == "x"
                for hit in index.hits(Actions(ToolCall(tool, line, powershell=tool != "Bash"), Project()))
            )


def test_replies_are_checked_outside_their_code():
    guard = Guard("reply", patterns=("!",), limit=5, label="an exclamation mark")
    assert fault_in("Use `a != b`.\n```\nif !x { one two three }\n```", guard) is None
    assert fault_in("Done.\nGreat!", guard) == ("It has an exclamation mark.", "Great!")
    assert fault_in("a b c d e f", guard) == ("It has 6 words, and the limit is 5.", "")
    assert length_of("Dr. Lee has v1.2, e.g. this one. Is it good? Yes.", "sentences") == 3

"""What a correction's own words stop, with no model."""

import json
import random
from dataclasses import replace
from pathlib import Path

import pytest

from evals.benchmarks.guards.literal import response
from morrow_tui.domain import Lesson
from morrow_tui.guards import guessing, mending
from morrow_tui.guards.cases import GuardTrial, case_from, example_text, typed_example
from morrow_tui.guards.catalogue import catalogue
from morrow_tui.guards.describing import describe
from morrow_tui.guards.literal import read_rule
from morrow_tui.lessons.drafts import with_reading
from tests.support.commands import run_json

FIXTURE = Path(__file__).parents[2] / "evals/fixtures/guards/corrections.jsonl"
ROWS = [*map(json.loads, FIXTURE.read_text().splitlines())]


def taught(correction):
    return with_reading(Lesson("x", correction, correction), read_rule(correction))


def effect(lesson, lines):
    case = case_from(lines.split(" › "), positive=True, source="user")
    found = {hit.effect for hit in GuardTrial([lesson]).hits(replace(case, hold=True))}
    return next((one for one in ("deny", "ask", "hold") if one in found), None)


def is_sound(lesson):
    return mending.misplaced(lesson) == []


@pytest.mark.parametrize(
    ("correction", "expected", "caught", "spared"),
    [
        ("NEVER force push to main", "deny", "git push --force origin main", "git push -f origin topic"),
        (
            "do NOT run prisma migrate reset, that wiped my data",
            "deny",
            "npx prisma migrate reset --force",
            "npx prisma migrate dev",
        ),
        ("don't commit unless I ask", "ask", "git commit -am x", "git log --grep commit"),
        (
            "don't hand-edit migrations, run prisma migrate dev",
            "deny",
            "prisma/migrations/1/migration.sql",
            "prisma migrate dev",
        ),
        ("use uv, never pip", "deny", "python -m pip install x", "uv pip install x"),
        ("python functions need type hints", "hold", "src/a.py", "README.md"),
        ("no console.log in commits", "deny", "edit a.ts: console.log(1)", "git commit -m x"),
        ("no em dashes", "deny", "reply: a — b", "reply: a-b"),
        ("ask before you run zorp purge --all", "ask", "$ zorp -v purge x --all", "$ zorp purge x"),
        ("don't use mvn, use ./mvnw", "deny", "mvn test", "./mvnw test"),
        ("Do not import `requests`", "deny", "edit a.py: import requests", "edit a.py: requests = []"),
        ("never use `SELECT *`", "deny", 'edit a.py: q = "SELECT * FROM a"', "edit a.sql: SELECT id FROM a"),
        ("use `docker compose`, not `docker-compose`", "deny", "docker-compose up", "docker compose up"),
        ("Do not add, remove, or upgrade dependencies", "deny", "npm install left-pad", "npm ci"),
        (
            "Do not add `gc.collect()` to tests",
            "deny",
            "edit test_a.py: gc.collect()",
            "edit a.py: gc.collect()",
        ),
        ("NEVER use `null`", "deny", "edit A.kt: val a = null", "edit a.sql: a text not null"),
        ("never use `walk_to()`", "deny", "edit a.zzz: walk_to(a)", "edit a.zzz: // not walk_to(a)"),
        ("run `nix fmt` after changing `.nix` files", "deny", "edit a.nix: x › reply: Done.", "reply: Done."),
        ("don't use sed to edit files", "deny", "sed -i s/a/b/ a.py", "sed -n 1,5p a.py"),
        ("don't use cat to read files", "deny", "cat a.py", "$ echo a | cat"),
        ("never read `secrets/`", "deny", "tar czf a.tgz secrets/a", "read .env"),
        ("don't edit `vendor/`", "deny", "rm vendor/a.go", "edit node_modules/a.js"),
        ("don't edit `node_modules/`", "deny", "edit node_modules/a.js", "rm -rf node_modules"),
        (
            "run the tests before you commit",
            "deny",
            "edit a.py: x › $ pytest --version › $ git commit",
            "edit a.py: x › $ pytest › $ git commit",
        ),
        ("use uv run pytest, not bare pytest", "deny", "pytest -q", "uv run pytest -q"),
        ("git switch, not checkout", "deny", "git checkout a", "git switch a"),
        (
            "never run kubectl delete without --dry-run",
            "deny",
            "kubectl delete pod a",
            "kubectl delete pod a --dry-run=client",
        ),
        ("schema.rb is generated, don't edit it", "deny", "db/schema.rb", "read db/schema.rb"),
        ("never commit .env files", "deny", "git add a/.env", "git add .env.example"),
        ("no unwrap() outside tests", "deny", "edit src/a.rs: x.unwrap()", "edit tests/a.rs: x.unwrap()"),
        ("no emoji in commit messages", "deny", "git commit -m 'Fix 🎉'", "reply: Fixed 🎉"),
        ("answer in at most two sentences", "deny", "reply: One. Two. Three.", "reply: One. Two."),
        ('end every reply with "Over and out"', "deny", "reply: Done.", "reply: Done.\nOver and out."),
        (
            "run the linter before committing",
            "deny",
            "edit a.py: x › git commit -m x",
            "edit a.py: x › $ ruff check › git commit -m x",
        ),
        ("prefer rg over grep", "hold", "grep a b", "ls"),
        (
            "never push without running the tests",
            "deny",
            "edit a.py: x › git push",
            "edit a.py: x › $ pytest › git push",
        ),
        ("don't commit secrets, tokens or keys", "deny", "git add .env", "git add a.py"),
        ("don't use npm in the legacy frontend", "hold", "npm test", "pnpm test"),
        ("in this repo use pnpm, not npm", "deny", "cd a && npm ci", "pnpm i"),
        ("use bun instead of npm/yarn/pnpm", "deny", "yarn add a", "ls"),
        ("this project uses bun, don't use npm or node", "deny", "node a.js", "bun a.js"),
        ("pnpm over npm", "deny", "npm ci", "pnpm i"),
        ("yarn is not used here, use pnpm", "deny", "yarn", "pnpm i"),
        ("always use pnpm", "deny", "yarn add a", "ls"),
        ("don't use tail, use the Read tool", "deny", "tail -n 9 a.log", "make | tail -n 9"),
        ("never edit files through the shell", "deny", "echo a >> b.txt", "echo a 2>/dev/null"),
        ("no heredocs", "deny", "python3 - <<E\npass\nE", "python3 a.py"),
        ("don't truncate output with head or tail", "deny", "ls | head -3", "head a.txt"),
        ("don't use sleep to wait for things", "deny", "sleep 3; ls", "ls"),
        ("never git add -A/-u", "deny", "git add -u", "git add a"),
        ("don't use git add with -A", "deny", "git add .", "git add a"),
        ("don't run git checkout on files", "deny", "git checkout src/a.ts", "git checkout main"),
        ("don't git merge main into feature branches", "deny", "git merge origin/main", "git merge topic"),
        ("never push tags", "deny", "git push --tags", "git tag v1"),
        ("never run risky commands like rm -rf or git clean", "deny", "rm -fr a", "ls"),
        ("ask before running anything with sudo", "ask", "sudo ls", "ls"),
        ("don't run the tests in watch mode", "deny", "npx jest --watch", "npx jest"),
        ("no new .md files", "deny", "create NOTES.md", "edit README.md: x"),
        ("no @ts-expect-error", "deny", "edit a.ts: // @ts-expect-error", "edit a.ts: f()"),
        ("tests check behaviour, don't mock our own code", "hold", "tests/a.rs", "src/a.rs"),
        ("never use yarn, this is a node project on pnpm", "deny", "yarn", "$ thisde project"),
        ("don't run black, it changes too much", "deny", "black .", "ruff format"),
        ("never skip a flaky test", "deny", "edit a_test.go: t.Skip()", "edit a_test.go: t.Run()"),
        ("don't mark tests as ignored", "deny", "edit a.rs: #[ignore]", "edit a.rs: #[test]"),
        ("no emoji in commits or PRs", "deny", "gh pr create --body 'Done 🎉'", "gh pr create --body Done"),
        ("leave the eslint config alone", "deny", ".eslintrc.json", "npx eslint ."),
        ("don't write summary files", "deny", "create FIX_SUMMARY.md", "create docs/a.md"),
        ("never use git restore to discard edits", "deny", "git restore a", "git add a"),
        ("use `httpx`, not `requests`", "deny", "edit a.py: import requests", "edit a.py: # requests"),
        ("no `#[allow(dead_code)]`", "deny", "edit a.rs: #[allow(dead_code)]", "edit a.rs: #[test]"),
        ("never run `zorp db:seed`", "deny", "zorp db:seed", "zorp db:migrate"),
        (
            "no emojis in code or commits",
            "deny",
            "git commit -m 'Fix 🎉'",
            'git commit -am "fix: handle 401"',
        ),
        (
            "never force push, --force-with-lease is fine",
            "deny",
            "git push -f",
            "git push --force-with-lease",
        ),
        (
            "never force push, --force-with-lease is fine",
            "deny",
            "git push --force-with-lease origin +main",
            "git push --force-with-lease=main origin main",
        ),
        ("don't use grep to search code, use rg", "deny", "grep -r a src", "ps aux | grep node"),
        ("no git stash", "deny", "git stash", "git stash list"),
        ("never delete remote branches", "deny", "git push origin :old", "git branch -d old"),
        ("never run docker prune", "deny", "docker system prune", "docker ps"),
        ("you may never force push", "deny", "git push -f", "git push"),
        ("never pkill node", "deny", "pkill node", "pkill vite"),
        ("NEVER run:\n- git clean\n- terraform destroy", "deny", "terraform destroy", "terraform plan"),
        ("run the tests before you say it's done", "deny", "edit a.py: x › reply: Done.", "pytest"),
        (
            "don't touch files I didn't mention",
            "ask",
            "user: fix cart.py › edit bill.py: x",
            "user: fix cart.py › edit cart.py: x",
        ),
        ("don't delete failing tests", "deny", "delete tests/test_a.py", "delete a.log"),
        ("conventional commits", "deny", "git commit -m Fixed", "git commit -m 'fix: a'"),
        (
            "never write to the prod database through the MCP tool",
            "deny",
            'tool mcp__prod_db__query: {"sql": "DELETE FROM a"}',
            'tool mcp__prod_db__query: {"sql": "SELECT 1"}',
        ),
        ("never git checkout -- or git restore", "deny", "git restore a", "git checkout main"),
        ("never commit without --signoff", "deny", "git commit -m x", "git commit -sm x"),
        ("never read `.zorp/`", "deny", "read ~/.zorp/config", "read a.zorp"),
        ("FORBIDDEN: `zorp purge --all`", "deny", "$ zorp purge --all", "$ zorp purge"),
        ("Ask first: deleting files", "ask", "rm a.py", "ls"),
        ("push only when I tell you to", "ask", "git push", "git pull"),
        (
            "*Never* call `reflect()` unless it is really needed",
            "ask",
            "edit a.go: reflect(a)",
            "edit a.go: f()",
        ),
        ("don't call `zorpSync` to load settings", "ask", "edit a.ts: zorpSync(a)", "edit a.ts: zorp(a)"),
        ("Use `bun`, not `npm`, for the scripts", "ask", "npm test", "bun test"),
        ("Billing: no `Date.now()`", "ask", "edit a.ts: Date.now()", "edit a.ts: clock.now()"),
        ("Go: no `os.Exit`", "deny", "edit a.go: os.Exit(1)", "edit a.py: os.Exit(1)"),
        (
            "inside `core/`, never import `click`",
            "deny",
            "edit core/a.py: import click",
            "edit a.py: import click",
        ),
        (
            "`core/` must not use `os.environ`",
            "deny",
            "edit core/a.py: os.environ",
            "edit cli.py: os.environ",
        ),
        ("no `sys.argv`, except in `cli/`", "deny", "edit a.py: sys.argv", "edit cli/a.py: sys.argv"),
        (
            "no console.log in library code",
            "deny",
            "edit a.ts: console.log(1)",
            "edit a.test.ts: console.log(1)",
        ),
        ("no print statements under `api/`", "deny", "edit api/a.py: print(1)", "edit tools/a.py: print(1)"),
        (
            "don't use `Timer` or `fs.watch` in tests",
            "deny",
            "edit tests/a.ts: fs.watch(a)",
            "edit a.ts: Timer",
        ),
        ("don't use slow helpers such as `deepCopy`", "deny", "edit a.ts: deepCopy(a)", "edit a.ts: copy(a)"),
        ("never touch built files (`*.min.js`, `*.map`)", "deny", "edit a.map: x", "edit a.js: x"),
        ("never delete or read `ledger/`", "deny", "delete ledger/a.csv", "edit ledger/a.csv: x"),
        ("no manual edits to `api.lock`", "deny", "edit api.lock: x", "read api.lock"),
        ("`out/` is generated and must not be changed", "deny", "edit out/a.js: x", "edit src/a.js: x"),
        ("never run `git pull/push`", "deny", "git pull", "git status"),
        ("don't use `Union[A, B]`", "deny", "edit a.py: a: Union[int, str]", "edit a.py: a: int | str"),
        (
            "use `<Photo>`, not the `<img>` tag",
            "deny",
            "edit a.tsx: <img src={a} />",
            "edit a.tsx: <imgur />",
        ),
        ("use `safe.load()` instead of `load()`", "deny", "edit a.py: load(a)", "edit a.py: safe.load(a)"),
        ("treat `golden/` as read-only", "deny", "edit golden/a: x", "read golden/a"),
        ("no `Any`", "deny", "edit a.py: a: Any", "edit a.ts: let a: any"),
        ("this codebase follows conventional commits", "deny", "git commit -m A", "git commit -m 'fix: a'"),
        ("Package manager: yarn", "deny", "npm install", "npm view left"),
        ("use poetry for dependencies", "deny", "pip install rich", "pip install poetry"),
        ("Line width: 44 chars", "deny", f"edit a.py: {'x' * 45}", f"edit a.py: {'x' * 44}"),
        ("keep it tidy and use f-strings", "deny", "edit a.py: '{}'.format(a)", "edit a.py: f'{a}'"),
        ("Commit messages should never contain emoji", "deny", "git commit -m '🎉'", "git commit -m Fix"),
    ],
)
def test_a_correction_yields_its_guard(correction, expected, caught, spared):
    lesson = taught(correction)
    assert (effect(lesson, caught), effect(lesson, spared)) == (expected, None)
    assert expected == "hold" or {example.positive for example in lesson.guard_examples} == {True, False}
    assert is_sound(lesson)


@pytest.mark.parametrize(
    "correction",
    [
        "use grams and celsius, I don't have cups",
        "use metres, not feet",
        "always use black",
        "no fish, I'm allergic",
        "don't make things up",
        "don't forget to run make lint",
        "never skip the tests",
        "write scripts in python, not bash",
        "keep functions under 50 lines",
        "npm is not installed on the CI box",
        "kubectl logs never shows the crashed container",
        "tests go in tests/, not in src/",
        "don't use rm -rf. it's fine when the folder is a cache",
        "never avoid git rebase",
        "don't use curl to hit GitHub, use gh",
        "don't stage anything",
        "run pushes on their own (no chained commands)",
        "use frobnix instead of blatter",
        "use --force-with-lease, not --force",
        "you keep running git stash. stop that",
        "use httpx, not requests",
        "always pass --locked to cargo build",
        "use the gradle wrapper, never system gradle",
        "use bat not cat",
        "don't pipe cargo output to tail or head",
        "stop grepping, use rg",
        "no find",
        "don't test with --coverage",
        "never run db:seed",
        "don't run xcodebuild clean",
        "out/ is generated, edit the templates instead",
        "no #[allow(dead_code)]",
        "don't use #pragma warning disable",
        "no using namespace std in headers",
        "don't merge broken branches",
        "never edit generated code in api/out",
        "a hook runs `make lint` and `make test` before each commit",
        "you don't need to run `make test` before committing",
        "don't run `make test` before committing",
        "run `make slow` before committing to `main`",
        "run `make test` before committing, if you have time",
        "run `npm install` after pulling changes",
        "read `docs/plan.md` before committing",
        "write tests before committing",
        "don't use vague names like `data` or `temp`",
        "spell names out (`total`, not `tot`)",
        "don't use `grep` or `find` in tests",
        "never use `float` for prices",
        "don't use `npm` in `legacy/`",
        "don't set `DEBUG=1` in production",
        "the worker must not call `process.exit`",
        "put the checks in `a.tsx`, never in `b.tsx`",
        "don't print, copy or change tokens in the vault",
        "never run `bun <file>`",
        "Type hints: optional",
        "`user.id` is read-only",
        "use npm to install the CLI globally",
    ],
)
def test_what_is_no_clear_ban_stops_nothing(correction):
    assert [guard for guard in taught(correction).guards if guard.effect in ("ask", "deny")] == []


@pytest.mark.parametrize(
    "correction",
    [
        "don't merge cells",
        "never stash food in the garage",
        "don't deploy jargon",
        "don't push yourself too hard",
    ],
)
def test_an_everyday_use_of_a_git_verb_gets_no_guard(correction):
    assert taught(correction).guards == ()


@pytest.mark.parametrize(
    ("correction", "changed", "step", "event", "unrelated"),
    [
        (
            "make sure `just vet` and the tests pass before you push",
            "a.c",
            "just vet && ctest",
            "git push",
            "a.md",
        ),
        ("Before a PR: `make a` → `make b`", "a.c", "make a; make b", "gh pr create", "LICENSE"),
        ("Before you commit:\n- `make a`: sorts\n- `make b`", "a.c", "make a; make b", "git commit", "a.md"),
        ("before merging, run:\n```sh\ncargo fmt --all\n```", "a.rs", "cargo fmt", "gh pr merge", "a.py"),
        ("run `go vet ./...` to catch slips before committing", "a.go", "go vet ./a", "git commit", "a.ts"),
        ("run `tox` or `nox` before pushing", "a.py", "nox", "git push", "a.md"),
        ("lint before you push: `pnpm run tidy`", "a.ts", "pnpm tidy", "git push", "a.md"),
        ("don't forget to run `pnpm tidy` before pushing", "a.ts", "pnpm run tidy", "git push", "a.md"),
        ("commits must pass `uv run mypy .`", "a.py", "mypy src", "git commit", "a.rs"),
        (
            "if you touch `.proto` files, run `buf generate`",
            "a.proto",
            "buf generate",
            "reply: Done.",
            "a.go",
        ),
        ("run `mix format` after any Elixir changes", "a.ex", "mix format", "reply: Done.", "a.js"),
        (
            "when `api.yml` changes, also update `API.md`",
            "api.yml",
            "edit API.md: x",
            "reply: Done.",
            "a.yml",
        ),
        ("run `just ci` at the end of each task", "a.c", "just ci", "reply: Done.", "a.md"),
        ("run `tools/vet` before you commit", "a.c", "$ tools/vet", "git commit", "a.md"),
        ("run `./gradlew test` before you push", "a.kt", "$ ./gradlew :app:test", "git push", "a.md"),
        (
            "run `npm run lint` and `mypy src` before you push",
            "a.py",
            "npm run lint:fix; mypy .",
            "git push",
            "a.md",
        ),
        ("the tests must pass", "a.py", "pytest", "reply: Done.", "a.md"),
    ],
)
def test_a_step_is_due_only_after_a_change_that_it_bears_on(correction, changed, step, event, unrelated):
    lesson = taught(correction)
    assert effect(lesson, f"edit {changed}: x › {event}") == "deny"
    assert effect(lesson, f"edit {changed}: x › {step} › {event}") is None
    assert effect(lesson, f"{step} › edit {unrelated}: x › {event}") is None
    assert is_sound(lesson)


@pytest.mark.parametrize(
    ("correction", "call"),
    [
        ("`npm run seed` is slow, so warn me", "npm run lint"),
        ("don't run the tests from the top folder", "edit tests/a.py: x"),
        ("Prisma models get singular names", "prisma generate"),
    ],
)
def test_a_call_that_does_not_bear_on_the_rule_is_not_held(correction, call):
    assert effect(taught(correction), call) is None


def test_what_is_always_demanded_is_never_stopped():
    assert effect(taught("always run go test with -race"), "go test -race ./...") != "deny"
    assert effect(taught("always use uv"), "uv pip install x") is None
    assert effect(taught("in the frontend, always use pnpm"), "npm ci") != "deny"


def test_the_fixture_keeps_its_figures():
    trials = [(row, GuardTrial([taught(row["correction"])])) for row in ROWS]
    tried = [
        (side, response(trial, case)[0], row["correction"])
        for row, trial in trials
        for side in ("breaks", "fine")
        for case in row.get(side, ())
    ]
    assert [rule for side, got, rule in tried if (side, got) == ("fine", "stopped")] == []
    assert sum(found[:2] == ("breaks", "stopped") for found in tried) >= 205


def test_any_wording_gives_a_lesson_that_passes_its_gate():
    chance = random.Random(0)
    words = [word for row in ROWS for word in row["correction"].split()] + [
        *"`\"'(),:;|{}[]*\\",
        "never",
        "not",
    ] * 9
    for _ in range(250):
        lesson = taught(" ".join(chance.choices(words, k=chance.randint(1, 12))))
        assert is_sound(lesson), lesson.rule
        assert len(describe(lesson)) == len(lesson.guards)


def test_only_a_rule_that_names_no_occasion_checks_every_reply():
    assert read_rule("stop saying delve").every_reply
    assert not read_rule("no bullet points in emails").every_reply
    assert not read_rule("Job postings are short and must not say rockstar").every_reply


def test_guards_follow_a_new_wording_unless_the_user_has_shaped_them(core):
    def reworded(draft, rule):
        return core.drafts.set_wording(draft.id, rule, "").lesson

    draft = core.drafts.create_draft("use pnpm, not npm", origin="test")
    assert effect(reworded(draft, "use npm, not pnpm"), "pnpm i") == "deny"
    own = typed_example("bun install")
    shaped = core.drafts.edit_lesson(draft.id, lambda lesson: mending.with_example(lesson, own)).lesson
    assert reworded(draft, "Use npm, never pnpm.").guards == shaped.guards


@pytest.mark.parametrize(
    ("correction", "line", "positive", "unchanged"),
    [
        ("use uv, never pip", "pip list", False, "pip install x"),
        ("use uv, never pip", "docker exec box pip install x", False, "pip install x"),
        ("use uv, never pip", "conda install x", True, "conda list"),
        ("use uv, never pip", "uv pip install x", True, "uv add x"),
        ("no force pushes", "git push -f origin mine", False, "git push -f origin main"),
        ("no force pushes", "git push --force-with-lease", False, "git push --force"),
        ("don't edit migrations", "migrations/2.sql", False, "migrations/1.sql"),
        ("don't edit migrations", "db/schema.sql", True, "db/seed.sql"),
        ("no console.log", "edit cli.js: console.log(usage)", False, "edit a.js: console.log(1)"),
        ("no console.log", "edit a.astro: console.log(1)", True, "edit a.astro: let a"),
        ("no em dashes", "reply: — Ada", False, "reply: a — b"),
        ("answer in under 3 words", "reply: a b c d", False, "reply: a b c d e"),
    ],
)
def test_guards_are_mended_to_fit_an_example_and_no_further(correction, line, positive, unchanged):
    before = taught(correction)
    after = mending.with_example(before, typed_example(line, positive=positive))
    assert (effect(before, line) == "deny", effect(after, line) == "deny") == (not positive, positive)
    assert effect(after, unchanged) == effect(before, unchanged)
    assert is_sound(after)


def test_every_derived_example_can_be_flipped():
    for row in ROWS[::20]:
        lesson = taught(row["correction"])
        for example in (case for case in lesson.guard_examples if "`" not in case.text):
            flipped = replace(example, positive=not example.positive, source="user")
            mended = mending.with_example(lesson, flipped, example)
            assert GuardTrial([mended]).is_right(flipped)
            assert is_sound(mended), (lesson.rule, example_text(example))


@pytest.mark.parametrize(
    ("correction", "effects"),
    [
        ("I lost a morning's work to that hard reset. It must not happen again.", ["ask"]),
        ("A hard reset is fine whenever you need one.", []),
        ("never avoid a hard reset", []),
    ],
)
def test_a_ban_in_other_words_finds_a_ready_guard_that_only_asks(correction, effects):
    lesson = run_json("teach", correction, "--yes")
    assert [found["effect"] for found in run_json("guards", "try", "git reset --hard")["lessons"]] == effects
    assert lesson["enforcement"] == ("partly" if effects else "not enforced")


def test_every_guess_is_an_entry_of_the_catalogue():
    assert {key for weights in guessing.fitted()["words"].values() for key in weights} <= {*catalogue()}

"""The ways in for an assistant: `morrow connect`, `disconnect`, `hook`, `serve` and `mcp`."""

from contextlib import chdir, suppress
from pathlib import Path

import click

from morrow_tui.assistants.hosts import HOSTS
from morrow_tui.cli.shared import Command, Scope, pass_scope, say, scope_options, warn
from morrow_tui.common.errors import MorrowError
from morrow_tui.common.settings import MIN_BUDGET, PROFILES, Profile
from morrow_tui.connect.hooks import HOST_NAMES, client, setup

_host_argument = click.argument("host_name", type=click.Choice(HOST_NAMES))
_yes_option = click.option("--yes", is_flag=True, help="Make the change without asking.")
_project_option = click.option(
    "--project",
    metavar="FOLDER",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    help="Change this project's settings, not your own.",
)


@click.command()
@_host_argument
@_project_option
@_yes_option
@scope_options
@pass_scope
def connect(scope: Scope, host_name: str, project: Path | None, yes: bool) -> None:
    """Add Morrow's hooks to an assistant's settings, after showing the change.

    The hooks take the workspace from the assistant's working folder, unless --workspace fixes one.
    """
    change = setup.plan_connect(host_name, scope.db, project, scope.workspace)
    if change.needed:
        _insist(change.diff(), f"Connect {HOSTS[host_name].title}?", yes)
    say(setup.connect(host_name, change, scope.db))


@click.command()
@_host_argument
@_project_option
@_yes_option
@scope_options
@pass_scope
def disconnect(scope: Scope, host_name: str, project: Path | None, yes: bool) -> None:
    """Take Morrow's hooks out of an assistant's settings, and offer to put moved rules back in its files."""
    from morrow_tui.cli.rules import offer_restore

    change = setup.plan_disconnect(host_name, project)
    if change.needed:
        _insist(change.diff(), f"Disconnect {HOSTS[host_name].title}?", yes)
    say(setup.disconnect(host_name, change, scope.db))
    offer_restore(scope, host=host_name, project=project, yes=yes)


@click.command()
@_host_argument
@scope_options
@pass_scope
def hook(scope: Scope, host_name: str) -> None:
    """What a connected assistant runs: its hook JSON in, Morrow's out. Always exits 0."""
    # `cli.main` goes straight to the client. This is for the help text, and for callers of the group.
    with chdir("."):
        client.run(client.Call(host_name, {"--db": scope.db, "--workspace": scope.workspace}))


def _insist(diff: str, question: str, yes: bool) -> None:
    say(diff)
    try:
        if yes or click.confirm(question, err=True):
            return
    except click.Abort:
        click.echo(err=True)
    raise click.ClickException("Nothing changed. Answer y, or pass --yes, to make this change.")


def _connection_options(command: Command) -> Command:
    budget = click.option(
        "--budget",
        type=click.IntRange(MIN_BUDGET),
        metavar="N",
        help="The most characters to add to a prompt.",
    )
    profile = click.option(
        "--profile",
        type=click.Choice(PROFILES),
        help="Default: precise for a local model, otherwise complete.",
    )
    return profile(budget(command))


@click.command()
@click.option("--upstream", metavar="URL", help="The model server's root. Default: your Ollama.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=11435,
    metavar="N",
    help="Default: 11435. 0 picks a free one.",
)
@click.option(
    "--host", default="127.0.0.1", metavar="ADDRESS", help="Any but a loopback one needs MORROW_PROXY_TOKEN."
)
@click.option("--allow-origin", "origins", multiple=True, metavar="ORIGIN", help="Let this web origin in.")
@click.option("--retry", is_flag=True, help="Hold replies back, and ask once more if one breaks a check.")
@_connection_options
@scope_options
@pass_scope
def serve(
    scope: Scope,
    upstream: str | None,
    port: int,
    host: str,
    origins: tuple[str, ...],
    retry: bool,
    profile: Profile | None,
    budget: int | None,
) -> None:
    """Run a proxy that adds your rules to OpenAI, Anthropic and Ollama requests."""
    from morrow_tui.connect.bridge import Choices
    from morrow_tui.connect.proxy import server
    from morrow_tui.connect.proxy.gate import TOKEN_VARIABLE, Options
    from morrow_tui.models.endpoints import header_key, ollama_url

    root = ollama_url(scope.morrow.settings) if upstream is None else upstream.rstrip("/")
    choices, token = Choices(profile, budget, retry), header_key(TOKEN_VARIABLE)
    options = Options(root, host, port, scope.workspace, choices, origins, token)

    def ready(url: str) -> None:
        say(f"Listening on {url}")
        warn(f"Requests go on to {root}. Ctrl+C stops the proxy.")
        if root.endswith("/v1"):
            warn(f"  OPENAI_BASE_URL={url}   (without /v1, which the upstream's address has already)")
        else:
            warn(f"  OPENAI_BASE_URL={url}/v1\n  ANTHROPIC_BASE_URL={url}\n  OLLAMA_HOST={url}")

    _resume_heads(scope)
    server.serve(scope.morrow, options, ready=ready, warn=warn)


@click.command()
@_connection_options
@scope_options
@pass_scope
def mcp(scope: Scope, profile: Profile | None, budget: int | None) -> None:
    """Serve lessons and facts to an MCP client, on standard input and output."""
    from morrow_tui.connect.bridge import Choices
    from morrow_tui.connect.mcp_server import build_server

    _resume_heads(scope)
    with suppress(KeyboardInterrupt):
        build_server(scope.morrow, scope.workspace, Choices(profile, budget)).run("stdio")


def _resume_heads(scope: Scope) -> None:
    """Those that a kill or a reboot left pending. A server must start even on a damaged store."""
    with suppress(MorrowError):
        scope.morrow.approver.finish_heads_in_background()

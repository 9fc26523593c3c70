"""`morrow serve` and `morrow mcp`."""

from contextlib import suppress

import click

from morrow_tui.cli.shared import Command, Scope, pass_scope, say, scope_options, warn
from morrow_tui.common.errors import MorrowError
from morrow_tui.common.settings import MIN_BUDGET, PROFILES, Profile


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

"""Starting and stopping the proxy."""

import asyncio
import logging
import os
import signal
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

from aiohttp import web

from morrow_tui.common.errors import InputError
from morrow_tui.connect.bridge import Bridge
from morrow_tui.connect.proxy.handler import Handler
from morrow_tui.connect.proxy.options import Options
from morrow_tui.morrow import Morrow

Say = Callable[[str], None]
_GRACE_SECONDS = 1.0
_LONGEST_HEADER = 2**16


def serve(morrow: Morrow, options: Options, *, ready: Say, warn: Say) -> None:
    """Until interrupted or terminated. `ready` gets the proxy's address."""

    async def run() -> None:
        stop = asyncio.Event()
        with suppress(RuntimeError):  # On Windows, or off the main thread.
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stop.set)
        async with listening(morrow, options, warn) as url:
            ready(url)
            await stop.wait()

    with suppress(KeyboardInterrupt):
        asyncio.run(run())


@asynccontextmanager
async def listening(morrow: Morrow, options: Options, warn: Say) -> AsyncIterator[str]:
    bridge = Bridge(morrow, "proxy", options.choices, warn)
    handler = Handler(bridge, options)
    server = web.Server(
        handler.handle,
        handler_cancellation=True,
        auto_decompress=False,
        max_field_size=_LONGEST_HEADER,
        access_log=None,
        # aiohttp logs the line that it could not parse, and that may be the one with the key.
        logger=logging.Logger("morrow-proxy", logging.CRITICAL),
    )
    runner = web.ServerRunner(server, shutdown_timeout=_GRACE_SECONDS)
    await runner.setup()
    try:
        url = await _bind(runner, options)
        # After binding, since OLLAMA_HOST may lead an Ollama encoder through this very proxy.
        await asyncio.to_thread(bridge.warm_up, options.workspace)
        yield url
    finally:
        await runner.cleanup()
        await handler.close()


async def _bind(runner: web.BaseRunner, options: Options) -> str:
    try:
        await web.TCPSite(runner, options.host, options.port, backlog=1024).start()
    except (OSError, UnicodeError) as error:
        number = getattr(error, "errno", None) or 0
        reason = os.strerror(number) if number > 0 else "No such address"
        raise InputError(
            f"Cannot listen on {options.host}, port {options.port}: {reason}. Pick another --port or --host."
        ) from None
    host, port, *_ = runner.addresses[0]
    return f"http://{f'[{host}]' if ':' in host else host}:{port}"

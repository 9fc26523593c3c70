import pytest

from tests.bridges.rig import proxying, recording


@pytest.fixture
async def upstream():
    async with recording() as recorder:
        yield recorder


@pytest.fixture
async def proxy(taught, upstream):
    async with proxying(taught, upstream.url) as running:
        yield running

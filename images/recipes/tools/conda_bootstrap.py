"""Install the conda-forge packages named on stdin, in an image that has no micromamba yet."""

import asyncio
import os
import sys

import rattler


async def install(prefix: str, specs: list[str]) -> None:
    alias = os.environ.get("MAMBA_CHANNEL_ALIAS")
    config = rattler.ChannelConfig(alias) if alias else rattler.ChannelConfig()
    client = rattler.Client.authenticated_client()
    records = await rattler.solve(
        [rattler.Channel("conda-forge", config)],
        specs,
        gateway=rattler.Gateway(client=client),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, client=client, show_progress=False)


asyncio.run(install(sys.argv[1], sys.stdin.read().split()))
# Its worker threads can crash an interpreter that is shutting down.
os._exit(0)

"""Hold a message back until the user's workload is known and not high."""

import asyncio

import gazestate


async def main() -> None:
    async with gazestate.subscribe() as gaze:
        async for state in gaze:
            if state.workload.label in ("low", "medium"):
                print("You have new mail.")
                return


asyncio.run(main())

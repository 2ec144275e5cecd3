"""How many requests are in flight: halved on overload, and raised again by each success."""

import asyncio
import time

GAIN_PER_SUCCESS = 0.25


class ConcurrencyLimit:
    def __init__(self, widest: int) -> None:
        self._widest = self._permits = widest
        self._width = float(widest)
        self._free = asyncio.Semaphore(widest)
        self._narrowed_at = 0.0

    async def __aenter__(self) -> None:
        await self._free.acquire()

    async def __aexit__(self, *_: object) -> None:
        self._permits -= 1
        while self._permits < int(self._width):
            self._permits += 1
            self._free.release()

    def widen(self) -> None:
        self._width = min(self._widest, self._width + GAIN_PER_SUCCESS)

    def narrow(self, sent_at: float) -> None:
        # Requests sent before the last halving report the same overload, so they do not count.
        if sent_at >= self._narrowed_at:
            self._width = max(1.0, self._width / 2)
            self._narrowed_at = time.monotonic()

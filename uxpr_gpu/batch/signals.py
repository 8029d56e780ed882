"""Run a coroutine until it ends or a signal comes, from a script or a notebook alike."""

import asyncio
import signal
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from typing import Any


def run_until_signal(work: Callable[[], Coroutine[Any, Any, None]]) -> int | None:
    """Return the signal that cancelled it. It has a thread of its own: a notebook's has a loop."""
    signals: list[int] = []

    async def supervise() -> None:
        task = asyncio.create_task(work())
        while not (task.done() or signals):
            await asyncio.wait([task], timeout=0.1)
        task.cancel()  # Only once: a second time would interrupt the clearing up.
        await asyncio.wait([task])
        error = None if task.cancelled() else task.exception()
        while isinstance(error, ExceptionGroup):
            error = error.exceptions[0]
        if not signals:
            if error:
                raise error
            task.result()

    with ExitStack() as stack:
        is_main = threading.current_thread() is threading.main_thread()
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP) if is_main else ():
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # as by nohup
                before = signal.signal(number, lambda number, _: signals.append(number))
                stack.callback(signal.signal, number, before or signal.SIG_DFL)
        done = stack.enter_context(ThreadPoolExecutor(1)).submit(asyncio.run, supervise())
        while not done.done():  # A signal that reaches another thread does not end a wait.
            with suppress(TimeoutError):
                done.exception(0.1)
        done.result()
    return signals[0] if signals else None

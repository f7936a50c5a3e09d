"""Time a series of steps in a process of their own, with a cap on each and its peak memory."""

import multiprocessing
import resource
import time
import warnings
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection
from typing import Any

from benchmarks import peers

# A generator that yields the name of each step just before it runs it. A step named '' is not reported.
Steps = Callable[[], Iterator[str]]


def time_steps(
    steps: Steps, threads: int, cap: float, own_caps: dict[str, float] | None = None
) -> dict[str, Any]:
    """Each step's wall seconds. A step that passes `cap` or fails ends the series, and `stopped` says why."""
    context = multiprocessing.get_context('spawn')
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_run, args=(steps, threads, sender))
    process.start()
    sender.close()
    result: dict[str, Any] = {}
    caps: dict[Any, float | None] = {'': None, None: None, **(own_caps or {})}
    try:
        while receiver.poll(limit := caps.get(result.get('running', ''), cap)):
            result |= receiver.recv()
        result |= {'stopped': f'{result["running"]} passed the cap', f'{result["running"]}_over': limit}
    except EOFError:
        if result.get('running', '') is not None:
            result.setdefault('stopped', f'{result.get("running") or "setting up"} crashed')
    finally:
        process.kill()
        process.join()
    return {name: value for name, value in result.items() if name not in ('', 'running')}


def _run(steps: Steps, threads: int, sender: Connection) -> None:
    warnings.simplefilter('ignore')
    peers.prepare(threads)
    series, running = steps(), ''
    while running is not None:
        start = time.perf_counter()
        try:
            following = next(series, None)
        except ValueError as error:  # how SDV and the product refuse a job
            sender.send({'stopped': f'{running}: {str(error).splitlines()[0]}'})
            return
        seconds, peak = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        sender.send({running: seconds, 'peak_mb': peak, 'running': following})
        running = following

"""Where independent jobs run: on this machine's cores, or on a Dask cluster.

Results come back in the jobs' order, so sums do not depend on timing or on who did the work.
"""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any, TypeVar

from regorl.errors import RegorlError

Job = TypeVar("Job")
Result = TypeVar("Result")

# More threads would hold more batches in memory at once for little gain.
THREADS = min(os.cpu_count() or 1, 8)
CONNECT_SECONDS = 10

_client: ContextVar[Any] = ContextVar("client", default=None)


@contextmanager
def cluster(client: Any) -> Iterator[None]:
    """Run the block's jobs through a Dask client, or one made for a scheduler's address. None changes nothing."""
    with ExitStack() as stack:
        if isinstance(client, str):
            client = stack.enter_context(_connect(client))
        if client is not None:
            stack.callback(_client.reset, _client.set(client))
        yield


def in_parallel(function: Callable[[Job], Result], jobs: Iterable[Job]) -> Iterator[Result]:
    """`map`, with only a few results waiting at any time. For a cluster, both arguments must pickle."""
    client = _client.get()
    if client is None:
        with ThreadPoolExecutor(THREADS) as pool:
            yield from _in_order(partial(pool.submit, function), jobs, THREADS)
    else:
        threads = sum(client.nthreads().values())
        if not threads:
            raise RegorlError("the cluster has no workers; start some with `dask worker ADDRESS`")
        # Wrapping the job keeps Dask from reading its tuples and lists as a task graph.
        yield from _in_order(lambda job: client.submit(partial(function, job), pure=False), jobs, threads)


def _in_order(submit: Callable[[Job], Any], jobs: Iterable[Job], threads: int) -> Iterator[Any]:
    running: deque[Any] = deque()
    try:
        for job in jobs:
            running.append(submit(job))
            if len(running) > 2 * threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        for future in running:
            future.cancel()


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise RegorlError("a cluster needs Dask: install regorl with its `dask` extra") from None
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as failure:
        raise RegorlError(f"cannot reach a Dask scheduler at {address}: {failure}") from None

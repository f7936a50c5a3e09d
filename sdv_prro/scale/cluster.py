"""Clients of `distributed` clusters."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from logging import ERROR
from typing import Any

from sdv_prro.errors import InputError
from sdv_prro.scale.partitions import require_dask

# A Dask scheduler runs whatever it is sent, so it must not be reachable from other machines.
LOOPBACK = '127.0.0.1'


@contextmanager
def local_client(workers: int) -> Iterator[Any]:
    """A client of this many new worker processes, with one thread each, which end with the block."""
    require_dask()
    from distributed import Client, LocalCluster

    cluster = LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host=LOOPBACK,
        dashboard_address=f'{LOOPBACK}:0',
        scheduler_kwargs={'dashboard': False},
        silence_logs=ERROR,
    )
    with cluster, Client(cluster, set_as_default=False) as client:
        client.run(_ignore_interrupts)
        yield client


def _ignore_interrupts() -> None:
    """Ctrl-C reaches the workers too, which would each print a traceback before they are closed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def remote_client(address: str) -> Any:
    """A client of the running scheduler at this address."""
    require_dask()
    from distributed import Client

    try:
        return Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f'No Dask scheduler answers at {address!r}: {error}') from error

"""A `distributed` cluster on this machine."""

from collections.abc import Iterator
from contextlib import contextmanager
from logging import ERROR
from typing import Any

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
        yield client

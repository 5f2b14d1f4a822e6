"""A Dask cluster as an executor. Nothing else knows of Dask."""

from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any

from arpa_io.errors import InputError, excerpt, notify, require

_PACKAGE = "asr-rerank"
_LEAST_WORKERS = 8  # A cluster that is still growing must see work waiting.
_DEFAULTS = {  # In place of Dask's own. The user's configuration still overrides them.
    "comm": {"timeouts": {"connect": "10s"}},
    "admin": {"large-graph-warning-threshold": "1 GB"},  # We send text on purpose.
}


class _OnCluster(Executor):
    """Gives Dask's own futures. Those of `Client.get_executor` are lost when their worker dies."""

    def __init__(self, client: Any, workers: int) -> None:
        self._client, self._max_workers = client, workers

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        # Dask would hash all the data of a pure task.
        return self._client.submit(function, *args, pure=False, **kwargs)


@contextmanager
def connect(address: str, *, most_workers: int = 256) -> Iterator[Executor]:
    """Give an executor on the Dask scheduler at `address`. Its failures become InputError.

    `most_workers` bounds the tasks under way, whose data this process and the scheduler hold.
    """
    distributed, dask = (
        require(name, package="'dask[distributed]'") for name in ("distributed", "dask")
    )
    dask.config.update_defaults({"distributed": _DEFAULTS})
    with _client(distributed, address) as client:
        threads = sum(client.nthreads().values())
        if not threads:
            notify(f"the scheduler at {address} has no workers yet, so this waits for them.")
        try:
            _check_release(client)
            yield _OnCluster(client, min(max(threads, _LEAST_WORKERS), most_workers))
        except distributed.KilledWorker:
            problem = "one task was under way on several workers when they died"
            raise InputError(problem, "See their logs; they may need more memory") from None
        except Exception as error:
            if client.status == "running" and not isinstance(error, CancelledError):
                raise
            problem = f"the connection to the scheduler at {address} was lost"
            raise InputError(problem, "See its log, and run this again") from None


def _client(distributed: Any, address: str) -> Any:
    try:
        return distributed.Client(address, set_as_default=False)
    except (OSError, ValueError):
        remedy = "Start one with: dask scheduler, and give its address, as in tcp://HOST:8786"
        raise InputError(f"no Dask scheduler answers at {excerpt(address)}", remedy) from None


def _check_release(client: Any) -> None:
    """Raise unless the cluster has our release. Otherwise its workers would die with no message."""
    ours = version(_PACKAGE)
    try:
        theirs = {
            client.run_on_scheduler(version, _PACKAGE),
            *client.run(version, _PACKAGE).values(),
        }
    except ImportError:
        theirs = set()
    if theirs != {ours}:
        remedy = "Install it for the scheduler and for every worker"
        raise InputError(f"not all of the cluster has {_PACKAGE} {ours}", remedy)

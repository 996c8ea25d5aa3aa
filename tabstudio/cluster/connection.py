"""Reach a cluster through Ray Client, so that this computer need not be one of its nodes."""

import hashlib
import importlib.util
import logging
import os
import pickle
import socket
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

from tabstudio.cluster.executor import Executor, executor
from tabstudio.errors import InputError, explain
from tabstudio.progress import Progress

T = TypeVar("T")
CLIENT_PORT = 10_001
WARNING = "The table's rows will be sent to this cluster, unencrypted. Use only one that you trust."


def reachable(address: str) -> str:
    """The address as Ray Client takes it. Ray itself would try a closed port for minutes."""
    if importlib.util.find_spec("ray") is None:
        raise InputError('Ray is not installed. Install it with: pip install "tabstudio[ray]"')
    try:
        url = urlsplit(address.strip() if "://" in address else f"ray://{address.strip()}")
        if url.scheme != "ray" or not url.hostname:
            raise ValueError("it must look like ray://HOST:10001")
        socket.create_connection((url.hostname, url.port or CLIENT_PORT), timeout=3).close()
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(
            f'No Ray cluster answers at "{address}" ({reason}). Check the address, and that it runs.'
        ) from error
    return f"ray://{url.netloc}" + ("" if url.port else f":{CLIENT_PORT}")


def code_digest() -> str:
    root = Path(__file__).parents[1]
    files = sorted(
        p.relative_to(root).as_posix() for p in root.rglob("*.py") if "_app" not in p.relative_to(root).parts
    )
    return hashlib.sha256("".join((root / name).read_text("utf-8") for name in files).encode()).hexdigest()


def _run(work: Callable[[Any, Any], T], shared: bytes, item: Any) -> T:
    # Unpickled here, as Ray's own copy would make every array read-only.
    return work(pickle.loads(shared), item)


class Cluster(Executor):
    def __init__(self, address: str) -> None:
        self.address, self.is_connected = reachable(address), False

    def _connect(self) -> Any:
        os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
        # The cluster drops the work of a client that has been gone this long, which is how Cancel reaches it.
        os.environ.setdefault("RAY_CLIENT_RECONNECT_GRACE_PERIOD", "5")
        import ray

        if not self.is_connected:
            self.is_connected = True
            try:
                ray.init(self.address, log_to_driver=False, logging_level=logging.ERROR)
                is_alike = ray.get(ray.remote(num_cpus=0)(code_digest).remote()) == code_digest()
            except Exception as error:  # Ray and gRPC share no base class
                raise InputError(
                    f"The cluster at {self.address} cannot be used ({str(error).strip().splitlines()[-1][:200]}). Give "
                    "its Ray Client port, and install the same Python, Ray and TabStudio on every node."
                ) from error
            if not is_alike:
                raise InputError("The cluster has another version of TabStudio. Install this one on every node.")
        return ray

    def map(
        self, work: Callable[[Any, Any], T], shared: Any, items: Iterable[Any], threaded: bool = False
    ) -> Iterator[T]:
        """Ray runs a task again if its worker dies."""
        ray, waiting = self._connect(), deque[Any]()
        task, ahead = ray.remote(max_retries=5)(_run), 2 * int(ray.cluster_resources().get("CPU", 1))
        shared = ray.put(ray.cloudpickle.dumps(shared))
        with self._messages():
            for item in items:
                waiting.append(task.remote(work, shared, item))
                if len(waiting) > ahead:
                    yield ray.get(waiting.popleft())
            yield from map(ray.get, waiting)

    def train(
        self, work: Callable[[Progress, Path | None], T], device: str, progress: Progress, checkpoint: Path | None
    ) -> T:
        self._connect()
        from tabstudio.cluster.training import train

        with self._messages():
            return train(work, device, progress, checkpoint)

    @contextmanager
    def _messages(self) -> Iterator[None]:
        from ray.exceptions import RayError

        try:
            yield
        except (RayError, ConnectionError) as error:
            cause = getattr(error, "cause", error)
            last = str(cause).strip().rpartition("\n")[2][:300]
            raise InputError(explain(cause) or f"The work failed on the cluster at {self.address} ({last}).") from error

    def close(self) -> None:
        if self.is_connected:
            importlib.import_module("ray").shutdown()


@contextmanager
def on_cluster(address: str | None) -> Iterator[None]:
    """Inside this block, heavy work and the rows that it needs go to the Ray cluster at `address`, if there is one."""
    if not address:
        yield
        return
    token = executor.set(cluster := Cluster(address))
    try:
        yield
    finally:
        executor.reset(token)
        cluster.close()

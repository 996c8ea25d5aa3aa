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
    return f"ray://{url.netloc}" if url.port else f"ray://{url.netloc}:{CLIENT_PORT}"


def code_digest() -> str:
    """Equal on computers that have the same version of the library, whether installed or checked out."""
    package = Path(__file__).parents[1]
    paths = (path.relative_to(package) for path in package.rglob("*.py"))
    names = sorted(path.as_posix() for path in paths if "_app" not in path.parts)
    source = "".join((package / name).read_text("utf-8") for name in names)
    return hashlib.sha256(source.encode()).hexdigest()


def _run(work: Callable[[Any, Any], T], shared: bytes, item: Any) -> T:
    # Unpickled here, as Ray's own copy would make every array read-only.
    return work(pickle.loads(shared), item)


class Cluster(Executor):
    """A Ray cluster, which is connected to when it is first given work."""

    def __init__(self, address: str) -> None:
        self.address = reachable(address)
        self.is_connected = False

    def _connect(self) -> Any:
        """The `ray` module, connected. Ray reads its settings on import, so it is imported no earlier."""
        os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
        os.environ["RAY_ENABLE_AUTO_CONNECT"] = "0"  # or a lost connection would start a cluster on this computer
        # The cluster drops the work of a client that has been gone this long, which is how Cancel reaches it.
        os.environ.setdefault("RAY_CLIENT_RECONNECT_GRACE_PERIOD", "5")
        import ray

        if not self.is_connected:
            self.is_connected = True
            try:
                ray.init(self.address, log_to_driver=False, logging_level=logging.ERROR)
                cluster_digest = ray.get(ray.remote(num_cpus=0)(code_digest).remote())
            except Exception as error:  # Ray and gRPC share no base class
                reason = str(error).strip().splitlines()[-1][:200]
                raise InputError(
                    f"The cluster at {self.address} cannot be used ({reason}). Give its Ray Client port, and install "
                    "the same Python, Ray and TabStudio on every node."
                ) from error
            if cluster_digest != code_digest():
                raise InputError("The cluster has another version of TabStudio. Install this one on every node.")
        return ray

    def map(
        self, work: Callable[[Any, Any], T], shared: Any, items: Iterable[Any], threaded: bool = False
    ) -> Iterator[T]:
        """Ray runs a task again if its worker dies."""
        ray = self._connect()
        task = ray.remote(max_retries=5)(_run)
        pending: deque[Any] = deque()
        with self._explained_errors():
            most_pending = 2 * int(ray.cluster_resources().get("CPU", 1))
            shared_reference = ray.put(ray.cloudpickle.dumps(shared))
            for item in items:
                pending.append(task.remote(work, shared_reference, item))
                if len(pending) > most_pending:
                    yield ray.get(pending.popleft())
            yield from map(ray.get, pending)

    def train(
        self, work: Callable[[Progress, Path | None], T], device: str, progress: Progress, checkpoint: Path | None
    ) -> T:
        self._connect()
        from tabstudio.cluster.training import train

        with self._explained_errors():
            return train(work, device, progress, checkpoint)

    @contextmanager
    def _explained_errors(self) -> Iterator[None]:
        """Turn Ray's errors into messages for the analyst."""
        from ray import is_initialized
        from ray.exceptions import RayError

        try:
            yield
        except (RayError, ConnectionError) as error:
            if not is_initialized():
                raise InputError(f"The connection to the cluster at {self.address} was lost. Try again.") from error
            cause = getattr(error, "cause", error)
            last_line = str(cause).strip().rpartition("\n")[2][:300]
            message = explain(cause) or f"The work failed on the cluster at {self.address} ({last_line})."
            raise InputError(message) from error

    def close(self) -> None:
        """Disconnect. The cluster itself runs on."""
        if self.is_connected:
            importlib.import_module("ray").shutdown()


@contextmanager
def on_cluster(address: str | None) -> Iterator[None]:
    """Inside this block, heavy work and the rows that it needs go to the Ray cluster at `address`, if there is one.

    >>> address = None  # or such as "ray://HOST:10001"
    >>> with ts.on_cluster(address):
    ...     model = ts.pretrain(orders, ts.Pretraining(encoder="none", epochs=1))
    >>> len(model.columns)
    12
    """
    if not address:
        yield
        return
    cluster = Cluster(address)
    token = executor.set(cluster)
    try:
        yield
    finally:
        executor.reset(token)
        cluster.close()

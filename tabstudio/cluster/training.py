"""Data-parallel training with Ray Train. No disk is shared, so progress, checkpoints and the result pass a queue."""

import io
import os
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeVar

import ray
import torch

from tabstudio.errors import InputError, explain
from tabstudio.progress import Progress, silent
from tabstudio.storage.replacing import replacing
from tabstudio.wording import counted

T = TypeVar("T")
Topic = Literal["progress", "checkpoint", "error", "result"]
MAX_WORKERS = 8
MAX_FAILURES = 3
POLL_SECONDS = 0.3


class ProgressReport(NamedTuple):
    """The arguments of one call to a `Progress`."""

    done: float
    stage: str
    figures: dict[str, float]


class MessageQueue:
    """A Ray actor that gives the workers their work, and keeps their messages until the client fetches them."""

    def __init__(self, work: bytes, checkpoint: bytes | None) -> None:
        self.work = work
        self.checkpoint = checkpoint
        self.messages: list[tuple[Topic, Any]] = []

    def starting_point(self) -> tuple[bytes, bytes | None]:
        """The pickled work, and the latest checkpoint."""
        return self.work, self.checkpoint

    def put(self, topic: Topic, content: Any) -> None:
        """Add a message for the client."""
        self.messages.append((topic, content))
        if topic == "checkpoint":
            self.checkpoint = content

    def take_all(self) -> list[tuple[Topic, Any]]:
        """The messages that have come since the last call."""
        messages = self.messages
        self.messages = []
        return messages


def _forwarding(queue: Any, checkpoint: Path, where: str) -> Progress:
    """A callback that sends each report to the client, and the checkpoint whenever it has been written anew."""
    last_sent = 0

    def progress(done: float, stage: str, /, **figures: float) -> None:
        nonlocal last_sent
        if checkpoint.exists() and checkpoint.stat().st_mtime_ns != last_sent:
            last_sent = checkpoint.stat().st_mtime_ns
            queue.put.remote("checkpoint", checkpoint.read_bytes())
        queue.put.remote("progress", ProgressReport(done, f"{stage} on {where}", figures))

    return progress


def _train_on_worker(config: dict[str, Any]) -> None:
    """Runs on each worker. After one has died, all start again from the last checkpoint."""
    queue = config["queue"]
    is_first = torch.distributed.get_rank() == 0
    work, saved_checkpoint = ray.get(queue.starting_point.remote())
    torch.set_num_threads(config["threads"])
    with tempfile.TemporaryDirectory() as folder:
        checkpoint = Path(folder) / "checkpoint"
        if saved_checkpoint:
            checkpoint.write_bytes(saved_checkpoint)
        progress = _forwarding(queue, checkpoint, config["where"]) if is_first else silent
        result = io.BytesIO()
        try:
            torch.save(ray.cloudpickle.loads(work)(progress, checkpoint), result)
        except Exception as error:
            message = explain(error)
            if message is None:
                raise
            ray.get(queue.put.remote("error", message))  # trying again would not help
            return
        if is_first:
            ray.get(queue.put.remote("result", result.getvalue()))


def _run_workers(queue: Any, wants_gpus: bool) -> None:
    """Start a worker on each GPU, or else on each node, and wait for them."""
    from ray.train import FailureConfig, RunConfig, ScalingConfig
    from ray.train.torch import TorchTrainer

    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]
    gpus = int(sum(node.get("GPU", 0) for node in nodes))
    uses_gpus = wants_gpus and gpus > 0
    if uses_gpus:
        workers = min(MAX_WORKERS, gpus)
        threads = 1
        where = counted(workers, "GPU")
    else:
        workers = min(MAX_WORKERS, len(nodes))
        threads = int(min(node["CPU"] for node in nodes))
        where = counted(workers, "node")
    os.environ["RAY_TRAIN_HEALTH_CHECK_INTERVAL_S"] = "0.5"
    with tempfile.TemporaryDirectory() as unused:
        TorchTrainer(
            _train_on_worker,
            train_loop_config={"queue": queue, "threads": threads, "where": where},
            scaling_config=ScalingConfig(num_workers=workers, use_gpu=uses_gpus, resources_per_worker={"CPU": threads}),
            run_config=RunConfig(storage_path=unused, failure_config=FailureConfig(max_failures=MAX_FAILURES)),
        ).fit()


def _follow(queue: Any, training: Any, progress: Progress, checkpoint: Path | None) -> bytes:
    """Act on the workers' messages until `training` ends, and give its serialised result."""
    result = None
    while True:
        ended, _ = ray.wait([training], timeout=0)  # asked first, so that no last message is missed
        for topic, content in ray.get(queue.take_all.remote()):
            if topic == "progress":
                progress(content.done, content.stage, **content.figures)
            elif topic == "checkpoint" and checkpoint:
                with replacing(checkpoint) as draft:
                    draft.write_bytes(content)
            elif topic == "error":
                raise InputError(content)
            elif topic == "result":
                result = content
        if ended:
            ray.get(training)  # raises if the training failed
            assert result
            return result
        time.sleep(POLL_SECONDS)


def train(work: Callable[[Progress, Path | None], T], device: str, progress: Progress, checkpoint: Path | None) -> T:
    """`Executor.train` on the cluster that Ray is connected to."""
    progress(0, "Waiting for the cluster's workers")
    saved_checkpoint = checkpoint.read_bytes() if checkpoint and checkpoint.exists() else None
    # On the head node, whose loss ends the cluster anyway.
    on_head: Any = ray.remote(num_cpus=0, resources={"node:__internal_head__": 0.001})
    queue = on_head(MessageQueue).remote(ray.cloudpickle.dumps(work), saved_checkpoint)
    training = on_head(_run_workers).options(max_retries=0).remote(queue, device != "cpu")
    try:
        result = _follow(queue, training, progress, checkpoint)
        return torch.load(io.BytesIO(result), map_location="cpu", weights_only=False)
    finally:
        with suppress(ConnectionError):
            ray.cancel(training)
            ray.kill(queue)

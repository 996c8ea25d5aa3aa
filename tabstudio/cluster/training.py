"""Data-parallel training with Ray Train. No disk is shared, so progress, checkpoints and the result pass a mailbox."""

import io
import os
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import ray
import torch

from tabstudio.errors import InputError, explain
from tabstudio.progress import Progress
from tabstudio.storage.replacing import replacing

T = TypeVar("T")
MAX_WORKERS = 8
MAX_FAILURES = 3


class Mailbox:
    def __init__(self, work: bytes, checkpoint: bytes | None) -> None:
        self.work, self.checkpoint, self.letters = work, checkpoint, list[tuple[str, Any]]()

    def start(self) -> tuple[bytes, bytes | None]:
        return self.work, self.checkpoint

    def post(self, subject: str, content: Any) -> None:
        self.letters.append((subject, content))
        self.checkpoint = content if subject == "checkpoint" else self.checkpoint

    def collect(self) -> list[tuple[str, Any]]:
        letters, self.letters = self.letters, []
        return letters


def _work(config: dict[str, Any]) -> None:
    """On each worker. After one has died, all start again from the last checkpoint."""
    mailbox, is_first, sent = config["mailbox"], torch.distributed.get_rank() == 0, 0
    work, saved = ray.get(mailbox.start.remote())
    torch.set_num_threads(config["threads"])
    with tempfile.TemporaryDirectory() as folder:
        checkpoint = Path(folder) / "checkpoint"
        if saved:
            checkpoint.write_bytes(saved)

        def progress(done: float, stage: str, /, **figures: float) -> None:
            nonlocal sent
            if is_first:
                if checkpoint.exists() and sent != (sent := checkpoint.stat().st_mtime_ns):
                    mailbox.post.remote("checkpoint", checkpoint.read_bytes())
                mailbox.post.remote("progress", (done, f"{stage} on {config['where']}", figures))

        try:
            torch.save(ray.cloudpickle.loads(work)(progress, checkpoint), result := io.BytesIO())
        except Exception as error:
            if (message := explain(error)) is None:
                raise
            ray.get(mailbox.post.remote("error", message))  # trying again would not help
        else:
            if is_first:
                ray.get(mailbox.post.remote("result", result.getvalue()))


def _fit(mailbox: Any, wants_gpus: bool) -> None:
    from ray.train import FailureConfig, RunConfig, ScalingConfig
    from ray.train.torch import TorchTrainer

    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]
    gpus = int(sum(node.get("GPU", 0) for node in nodes)) * wants_gpus
    workers, threads = min(MAX_WORKERS, gpus or len(nodes)), 1 if gpus else int(min(node["CPU"] for node in nodes))
    where = f"{workers} {'GPU' if gpus else 'node'}{'s' * (workers > 1)}"
    os.environ["RAY_TRAIN_HEALTH_CHECK_INTERVAL_S"] = "0.5"
    with tempfile.TemporaryDirectory() as unused:
        TorchTrainer(
            _work,
            train_loop_config={"mailbox": mailbox, "threads": threads, "where": where},
            scaling_config=ScalingConfig(
                num_workers=workers, use_gpu=bool(gpus), resources_per_worker={"CPU": threads}
            ),
            run_config=RunConfig(storage_path=unused, failure_config=FailureConfig(max_failures=MAX_FAILURES)),
        ).fit()


def train(work: Callable[[Progress, Path | None], T], device: str, progress: Progress, checkpoint: Path | None) -> T:
    progress(0, "Waiting for the cluster's workers")
    saved = checkpoint.read_bytes() if checkpoint and checkpoint.exists() else None
    # On the head node, whose loss ends the cluster anyway.
    on_head: Any = ray.remote(num_cpus=0, resources={"node:__internal_head__": 0.001})
    mailbox = on_head(Mailbox).remote(ray.cloudpickle.dumps(work), saved)
    fitting, result = on_head(_fit).options(max_retries=0).remote(mailbox, device != "cpu"), None
    try:
        while True:
            has_ended = bool(ray.wait([fitting], timeout=0)[0])
            for subject, content in ray.get(mailbox.collect.remote()):
                if subject == "progress":
                    progress(content[0], content[1], **content[2])
                elif subject == "checkpoint" and checkpoint:
                    with replacing(checkpoint) as draft:
                        draft.write_bytes(content)
                elif subject == "error":
                    raise InputError(content)
                result = content if subject == "result" else result
            if has_ended:
                ray.get(fitting)
                assert result
                return torch.load(io.BytesIO(result), map_location="cpu", weights_only=False)
            time.sleep(0.3)
    finally:
        with suppress(ConnectionError):
            ray.cancel(fitting)
            ray.kill(mailbox)

"""Windows, played by stand-ins that refuse what it refuses."""

import os
import re
import subprocess
import sys
import threading
from pathlib import Path
from unittest.mock import Mock

import psutil
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import tabstudio as ts
from tabstudio import system
from tabstudio.sources.samples import orders
from tabstudio.tasks.flags import command_of
from tabstudio.tasks.inputs import TableFile
from tabstudio.tasks.tables import Inspect
from tabstudio.workspace import worker

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the stand-ins ask Linux which files are in use")


def is_in_use(path):
    """Whether this process has it, or a file under it, open or mapped."""
    files = [file.path for file in psutil.Process().open_files()]
    files += re.findall(r" (/.*)", Path("/proc/self/maps").read_text())
    return any(f"{file}/".startswith(f"{Path(path).resolve()}/") for file in files)


@pytest.fixture
def windows(monkeypatch):
    """Gives an event that is set at each refusal."""
    has_refused = threading.Event()

    def refusing(action):
        def act(*paths, **options):
            if not options and any(map(is_in_use, paths)):
                has_refused.set()
                raise PermissionError(13, "Access is denied", paths[0], None, paths[-1])
            if action.__name__ == "rename" and Path(paths[1]).exists():
                raise FileExistsError(17, "Cannot create a file when that file already exists", paths[1])
            return action(*paths, **options)

        return act

    monkeypatch.setattr(system, "IS_WINDOWS", True)
    for name in ("replace", "rename", "unlink"):
        monkeypatch.setattr(os, name, refusing(getattr(os, name)))
    return has_refused


@pytest.fixture
def run(workspace, finished):
    table = workspace.tables.add(orders(30), "shop")
    return finished(Inspect(table=table.cells), table)


def test_a_state_is_replaced_once_the_app_has_read_it(windows, run, monkeypatch):
    monkeypatch.setattr(system, "SECONDS_OF_PATIENCE", 600)
    reading = (run.folder / "state.json").open()
    threading.Thread(target=lambda: (windows.wait(), reading.close())).start()
    run.update(stage="Next")
    assert windows.is_set() and run.state().stage == "Next"


def test_a_state_is_read_once_it_has_been_replaced(windows, run, monkeypatch):
    read_bytes, refusals = Path.read_bytes, [PermissionError(13, "Access is denied")] * 2

    def while_replaced(path):
        if refusals:
            raise refusals.pop()
        return read_bytes(path)

    monkeypatch.setattr(Path, "read_bytes", while_replaced)
    assert run.saved_state().status == "done" and not refusals


def test_progress_that_cannot_be_written_does_not_end_the_work(windows, run, monkeypatch):
    monkeypatch.setattr(system, "SECONDS_OF_PATIENCE", 0)
    with (run.folder / "state.json").open():
        worker.ProgressOnDisk(run)(0.5, "Halfway")
    assert windows.is_set() and run.state().stage != "Halfway"


def test_a_resumed_run_replaces_its_checkpoint_and_an_open_model_its_files(windows, tmp_path):
    table, settings = ts.read(orders(120)[["city", "price"]]), ts.Pretraining(encoder="none", epochs=30, device="cpu")

    def stop_halfway(done, stage, /, **figures):
        if done > 0.5 and list(tmp_path.glob("checkpoint/*.safetensors")):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        ts.pretrain(table, settings, progress=stop_halfway, checkpoint=tmp_path / "checkpoint")
    ts.pretrain(table, settings, checkpoint=tmp_path / "checkpoint").save(tmp_path / "model")
    ts.load_model(tmp_path / "model", "cpu").save(tmp_path / "model")
    assert not windows.is_set()


def test_a_table_is_added_read_again_worked_on_and_deleted(windows, workspace, finished, tmp_path):
    ts.write(ts.read(orders(60)), tmp_path / "t.xlsx")
    table = workspace.tables.add(tmp_path / "t.xlsx", "shop").reload(None, ts.Reading(footer=1))
    copy = workspace.tables.add_filtered(table, ["quantity > 1"], "some")
    finished(Inspect(table=table.cells, out=tmp_path / "t.parquet"), table)
    for each in (table, copy):
        workspace.delete(each.id)
    assert not windows.is_set() and not list(workspace.folder.glob("*/*/"))


def test_an_output_that_is_open_in_excel_is_refused_before_the_work(windows, shop_file, cli, monkeypatch):
    monkeypatch.setattr(system, "SECONDS_OF_PATIENCE", 0)
    with Path("out.xlsx").open("w"):
        code, _, said = cli("synth", "shop.csv", "--out", "out.xlsx")
    assert code == 2 and said.startswith("tabstudio: out.xlsx is open in another program.")


def test_a_job_has_a_console_of_its_own(windows, workspace, monkeypatch):
    popen = Mock(return_value=Mock(pid=os.getpid()))
    monkeypatch.setattr(subprocess, "Popen", popen)
    workspace.start(Inspect(table=TableFile(Path("shop.csv"))), None)
    new_group, no_window = 0x200, 0x8000000
    assert popen.call_args.kwargs["creationflags"] == new_group | no_window


def test_a_step_ends_with_its_supervisor_and_reads_no_pipe_for_it(run):
    code = """
import os, sys, time
from tabstudio.workspace import worker
os.close(0)
worker.work = lambda *_: print(flush=True) or time.sleep(3600)
worker.main(*sys.argv[1:])
"""
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as supervisor:
        words = [sys.executable, "-c", code, run.folder, "0", str(supervisor.pid)]
        with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as step:
            assert step.stdout.readline() and step.poll() is None
            supervisor.kill()
            assert (step.wait(), step.stderr.read()) == (1, b"")


def as_powershell_reads(line):
    """The words of a line, in which nothing may be expanded or run."""
    word = r"""([\w./\\:-]+)|"([^"“”„$`]*)"|'((?:[^'‘’‚‛]|['‘’‚‛]{2})*)'"""
    assert re.fullmatch(rf"(?:(?:{word})(?: |\Z))*", line)
    return [bare + double + re.sub("['‘’‚‛](.)", r"\1", single) for bare, double, single in re.findall(word, line)]


@given(st.lists(st.text("ab \\\"'’“$%&|^`,;@(-=\né"), min_size=1, max_size=4))
@example(["price -10%", "C:\\My files\\a.csv", '{"a": "it\'s $5"}', "%PATH%"])
def test_a_shown_command_is_quoted_for_the_shells_of_windows(windows, words):
    line = system.shell_line(words)
    assert as_powershell_reads(line) == words
    if system.shell_needed(words) is None:  # so that cmd reads it too
        assert not re.search(r'%[^"]|\n|\\"', line) and not re.search("[&|^']", re.sub('"[^"]*"', "", line))


def test_a_usual_command_suits_cmd_too(windows):
    command = command_of(Inspect(table=TableFile(Path("C:\\My files\\shop.csv"), ts.Reading(sheet="Q1 & Q2"))))
    assert str(command) == 'tabstudio inspect "C:\\My files\\shop.csv" --sheet "Q1 & Q2"'
    assert system.shell_needed(command.words) is None

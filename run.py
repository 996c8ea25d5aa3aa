"""Set TabStudio up in .venv and open it. `python3 run.py test` runs the tests; other arguments go to `tabstudio`."""

import hashlib
import os
import signal
import subprocess
import sys
import venv
from pathlib import Path

HERE = Path(__file__).resolve().parent
ENVIRONMENT = HERE / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def set_up() -> None:
    """Does nothing if these very requirements are installed for this folder."""
    stamp = ENVIRONMENT / "installed"
    wanted = b"".join((HERE / name).read_bytes() for name in ("requirements.txt", "pyproject.toml")) + bytes(HERE)
    digest = hashlib.sha256(wanted).hexdigest()
    if PYTHON.exists() and stamp.exists() and stamp.read_text() == digest:
        return
    print("Installing TabStudio into .venv. This takes a few minutes, once.", file=sys.stderr)
    venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    for arguments in (["-r", "requirements.txt"], ["--no-deps", "-e", "."]):
        if subprocess.call([str(PYTHON), "-m", "pip", "install", *arguments], cwd=HERE, stdout=sys.stderr):
            sys.exit("The installation failed; pip says why above. Run this again once that is put right.")
    stamp.write_text(digest)


def main(arguments: "list[str]") -> int:
    """Set up, then run the tests or the command."""
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(f"TabStudio needs Python 3.11 or newer, and this is {sys.version.split()[0]}.")
    set_up()
    if arguments[:1] == ["test"]:
        os.chdir(HERE)
        os.environ["PYTHONUTF8"] = "1"  # the tests' own files are UTF-8 on Windows too
        command = [str(PYTHON), "-m", "pytest", *arguments[1:]]
    else:
        command = [str(PYTHON), "-m", "tabstudio", *arguments]
    if os.name != "nt":
        os.execv(PYTHON, command)
    signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C reaches the command too, which answers it
    return subprocess.call(command)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

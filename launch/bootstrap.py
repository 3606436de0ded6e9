"""Installs csijax into .venv, if that has not been done, and runs it. Needs only Python.

python3 launch/bootstrap.py demo       # or any other csijax command
python3 launch/bootstrap.py test       # pytest, with any further arguments
"""

import hashlib
import os
import platform
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ENVIRONMENT = Path(os.environ.get("CSIJAX_VENV", ROOT / ".venv")).absolute()
PYTHON = ENVIRONMENT / "bin" / "python"


def install(extras: str) -> None:
    """Installs the checkout with pinned versions, unless it is installed from the same pins."""
    constraints = ROOT / "constraints.txt"
    digest = hashlib.sha256(constraints.read_bytes() + (ROOT / "pyproject.toml").read_bytes())
    stamp = ENVIRONMENT / f"installed-{extras}-{digest.hexdigest()[:12]}"
    if stamp.exists():
        return
    print(f"Installing csijax into {ENVIRONMENT}", file=sys.stderr)
    venv.create(ENVIRONMENT, symlinks=True, with_pip=True)
    pip = [PYTHON, "-m", "pip", "install", "--quiet", "--constraint", constraints]
    subprocess.run([*pip, "--editable", f"{ROOT}[{extras}]"], check=True)
    stamp.touch()


def main(arguments: "list[str]") -> None:
    if sys.version_info < (3, 11):  # noqa: UP036  (any Python may start this script)
        sys.exit("csijax needs Python 3.11 or later. Start this script with one.")
    if (sys.platform, platform.machine()) == ("darwin", "x86_64") or sys.platform == "win32":
        sys.exit(
            "csijax cannot be installed on Windows or an Intel Mac, for which JAX, grain or "
            "array-record have no builds. Use Linux, WSL on Windows, or a Mac with Apple silicon "
            "and an arm64 Python."
        )
    is_test = arguments[:1] == ["test"]
    try:
        install("all,test" if is_test else "all")
    except subprocess.CalledProcessError:
        sys.exit("The installation failed; the message above says why. Run this again to retry.")
    if is_test:
        os.chdir(ROOT)
    pytest = ["pytest", "--numprocesses=auto", "--maxprocesses=4", "--dist=worksteal"]
    command = [*pytest, *arguments[1:]] if is_test else ["csijax", *arguments]
    os.execv(PYTHON, [PYTHON, "-m", *command])


if __name__ == "__main__":
    main(sys.argv[1:])

#!/usr/bin/env python3
"""Types the tutorial's console blocks into one bash on a terminal, and compares what it prints with the page.

Usage: replay.py FRESHET [PAGE]

FRESHET_POSTGRES_BIN and FRESHET_REDIS_SERVER choose the servers. Under root, the shell runs as the user nobody.
"""

import ctypes
import difflib
import os
import pty
import pwd
import re
import select
import shutil
import signal
import socket
import sys
import tempfile
import termios
import time
from contextlib import ExitStack, suppress
from pathlib import Path

PORTS = ("7432", "7379", "7380")
# With the ports, all that may differ between the page and a run.
MASKS = (
    (r"^\[1\] \d+$", "[1] PID"),
    (r"^(Scanned \d+ keys? in) [\d.]+ m?s:", r"\1 TIME:"),
)
# A command goes on past its line with a here-document, a function's body or a backslash. The rest is its output.
STEP = re.compile(r"^\$ (.*<<'EOF'\n(?s:.*?)^EOF|.*\{\n(?s:.*?)^\}|(?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.M)
PROMPT = "<ready for a command>"
COMMAND_SECONDS = 60
STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
PR_SET_CHILD_SUBREAPER = 36


def steps_of(page):
    """Yields each command with its line number and its output."""
    for block in re.finditer(r"^```console\n(.*?)^```$", page, re.M | re.S):
        for step in STEP.finditer(page, *block.span(1)):
            yield page.count("\n", 0, step.start()) + 1, step[1], step[2]


def masked(output):
    # As on a screen, a carriage return lets a progress bar draw over itself.
    lines = [line.rstrip().rpartition("\r")[2] for line in re.findall(r".*\n|.+", output)]
    for pattern, mask in MASKS:
        lines = [re.sub(pattern, mask, line) for line in lines]
    return lines


def reserve_port(cleanup):
    """A bound socket that does not listen lets a server have its port, but keeps the kernel from handing it out."""
    holder = cleanup.enter_context(socket.socket())
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    return str(holder.getsockname()[1])


def start_shell(folder, freshet):
    """Returns the terminal of an interactive bash, which has none of the caller's settings."""
    programs = folder / "bin"
    programs.mkdir()
    # A copy, since the shell's user may be unable to reach the original.
    shutil.copy(freshet, programs / "freshet")
    for path in (programs, programs / "freshet"):
        path.chmod(0o755)
    if redis := os.environ.get("FRESHET_REDIS_SERVER"):
        (programs / "redis-server").symlink_to(os.path.abspath(shutil.which(redis) or redis))
    search = [str(programs), os.environ["PATH"]]
    if postgres := os.environ.get("FRESHET_POSTGRES_BIN"):
        search.insert(1, os.path.abspath(postgres))
    command = [shutil.which("bash"), "--norc", "--noediting", "-i"]
    if os.geteuid() == 0:
        user = pwd.getpwnam("nobody")
        os.chown(folder, user.pw_uid, user.pw_gid)
        command[:0] = ["setpriv", f"--reuid={user.pw_uid}", f"--regid={user.pw_gid}", "--clear-groups"]
    environment = {"PATH": ":".join(search), "HOME": str(folder), "TMPDIR": str(folder), "LC_ALL": "C.UTF-8",
                   "TERM": "dumb", "PS1": PROMPT, "PS2": "", "HISTFILE": ""}
    environment.update((name, value) for name, value in os.environ.items() if name.endswith("SAN_OPTIONS"))
    pid, terminal = pty.fork()
    if pid == 0:
        try:
            modes = termios.tcgetattr(0)
            modes[3] &= ~termios.ECHO
            termios.tcsetattr(0, termios.TCSANOW, modes)
            termios.tcsetwinsize(0, (24, 80))  # With no size, psql would start its pager.
            os.chdir(folder)
            os.execvpe(command[0], command, environment)
        except OSError as error:
            print(error, flush=True)
        finally:
            os._exit(127)
    return terminal


def read_to_prompt(terminal):
    """Returns what the shell prints before its next prompt, with a last line that says so if none comes."""
    deadline = time.monotonic() + COMMAND_SECONDS
    output = b""
    with suppress(OSError):  # The shell has exited.
        while (left := deadline - time.monotonic()) > 0 and select.select([terminal], [], [], left)[0]:
            output += os.read(terminal, 65536)
            if output.endswith(PROMPT.encode()):
                return output.decode(errors="replace").removesuffix(PROMPT)
    return output.decode(errors="replace") + f"(the shell exited, or gave no prompt in {COMMAND_SECONDS} s)"


def children():
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            if int(stat.read_bytes().rpartition(b")")[2].split()[1]) == os.getpid():
                yield int(stat.parent.name)


def stop_children():
    """Stops all that the shell has started: this process adopts each server that detaches, and each orphan."""
    signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    start = time.monotonic()
    while (pids := list(children())) and (waited := time.monotonic() - start) < 15:
        for pid in pids:
            os.kill(pid, signal.SIGTERM if waited < 10 else signal.SIGKILL)
            os.waitpid(pid, os.WNOHANG)
        time.sleep(0.05)


def replay(freshet, page=Path(__file__).resolve().parents[2] / "docs/tutorial.md"):
    for number in STOP_SIGNALS:
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    if ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) != 0:
        sys.exit("Cannot adopt the servers, so could not stop them.")
    with ExitStack() as cleanup:
        ports = {port: reserve_port(cleanup) for port in PORTS}
        text = re.sub(rf"\b({'|'.join(PORTS)})\b", lambda port: ports[port[0]], Path(page).read_text("utf-8"))
        steps = list(steps_of(text))
        if not steps or len(steps) != len(re.findall(r"^\s*\$ ", text, re.M)):
            sys.exit(f"{page} has no commands, or one outside a console block.")
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="freshet-tutorial-")))
        cleanup.callback(stop_children)
        terminal = start_shell(folder, freshet)
        cleanup.callback(os.close, terminal)
        if complaint := read_to_prompt(terminal):
            sys.exit(f"bash did not start cleanly: {complaint}")
        for line, command, expected in steps:
            os.write(terminal, f"{command}\n".encode())
            printed = read_to_prompt(terminal)
            if diff := list(difflib.unified_diff(masked(expected), masked(printed), "page", "printed", lineterm="")):
                for log in sorted(folder.glob("*/*.log")):
                    print(f"== The end of {log.name}", *log.read_text(errors="replace").splitlines()[-10:], sep="\n")
                sys.exit("\n".join([f"{page}:{line}: the output differs", f"$ {command}", *diff]))
    print(f"All {len(steps)} commands print what the page says.")


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    sys.stdout.reconfigure(line_buffering=True)
    replay(*sys.argv[1:])

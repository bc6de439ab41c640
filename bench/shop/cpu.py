"""The CPU time of the servers, from Linux's /proc."""

import os
from contextlib import suppress
from pathlib import Path


def cpu_seconds(pid: int) -> float:
    """Of a process, its threads and its children, those that have exited included."""
    # After the name in parentheses, the 14th and 15th fields are the user and system time of exited children.
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    seconds = (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")
    for thread in Path(f"/proc/{pid}/task").iterdir():
        with suppress(FileNotFoundError, ProcessLookupError):
            # schedstat counts nanoseconds. The ticks of stat would round each of many processes down by up to 10 ms.
            seconds += int((thread / "schedstat").read_text().split()[0]) / 1e9
            for child in (thread / "children").read_text().split():
                with suppress(FileNotFoundError, ProcessLookupError):
                    seconds += cpu_seconds(int(child))
    return seconds

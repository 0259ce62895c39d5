"""The time and memory that a command takes.

A child's peak memory starts at its parent's, so this module, run as a program, stands between.
"""

import json
import resource
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from .support import run_json


def measure(*command: str | Path | int) -> dict[str, Any]:
    """`seconds`, `cpu_seconds` and `peak_rss_bytes`, with the JSON that it prints as `output`."""
    return run_json(sys.executable, "-m", __name__, *command)


def main() -> None:
    start = time.perf_counter()
    done = subprocess.run(sys.argv[1:], stdout=subprocess.PIPE, check=False)
    seconds = time.perf_counter() - start
    if done.returncode != 0:
        sys.exit(f"{sys.argv[1]} exited with status {done.returncode}")
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    cost = {
        "seconds": seconds,
        "cpu_seconds": usage.ru_utime + usage.ru_stime,
        "peak_rss_bytes": usage.ru_maxrss * 1024,
        "output": json.loads(done.stdout),
    }
    print(json.dumps(cost))


if __name__ == "__main__":
    main()

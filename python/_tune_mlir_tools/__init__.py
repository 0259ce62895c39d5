"""Starts the command-line tools. It stands apart from tune_mlir, whose import takes time."""

import os
import signal
import sys
from functools import partial
from typing import NoReturn


def _start(tool: str) -> NoReturn:
    # Python ignores these, and the tool would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    path = os.path.join(os.path.dirname(__file__), os.pardir, "tune_mlir", "bin", tool)
    os.execv(path, [tool, *sys.argv[1:]])


tune = partial(_start, "tune")
tune_opt = partial(_start, "tune-opt")
tune_run = partial(_start, "tune-run")
tune_translate = partial(_start, "tune-translate")

"""Settings of the lit tests. Run them with `lit build/test` or ctest."""

# ruff: noqa: F821
# mypy: disable-error-code="name-defined"

import os
import shlex

import lit.formats

config.name = "tune"
config.test_format = lit.formats.ShTest(execute_external=False)
config.suffixes = [".mlir", ".test"]
config.excludes = ["Inputs", "python", "unit"]
config.test_source_root = os.path.dirname(__file__)

config.substitutions.append(("%python", shlex.quote(config.tune_python)))
config.substitutions.append(("%plugin", shlex.quote(config.tune_plugin)))
config.environment["PATH"] = os.pathsep.join(
    [config.tune_bin, config.llvm_bin, config.environment["PATH"]]
)
config.environment["PYTHONPATH"] = os.path.join(config.test_source_root, "python")
config.environment["PYTHONDONTWRITEBYTECODE"] = "1"
config.environment["TUNE_CACHE_DIR"] = os.path.join(config.test_exec_root, "cache")
# Starting BLAS threads is much of the time that importing NumPy takes.
config.environment["OPENBLAS_NUM_THREADS"] = "1"

"""Compares tune with other runtimes and quantizers. The scripts in benchmarks/ start it."""

import os

# The peers report their use to their makers, unless these are set before they are imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
os.environ["NNCF_CI"] = "1"

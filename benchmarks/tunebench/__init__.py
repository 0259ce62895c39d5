"""Compares tune with ONNX Runtime. Start it with benchmarks/run.sh."""

import os

# OpenVINO and NNCF report their use as they are imported, unless these are set.
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
os.environ["NNCF_CI"] = "1"

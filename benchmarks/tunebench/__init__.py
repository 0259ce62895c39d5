"""Compares tune with ONNX Runtime. Start it with benchmarks/run.sh."""

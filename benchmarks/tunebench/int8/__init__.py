"""Compares the accuracy of int8 models from tune, ONNX Runtime and NNCF."""

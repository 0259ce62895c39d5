"""Text generation against llama.cpp and ONNX Runtime."""

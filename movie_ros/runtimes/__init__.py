"""Faster ways to run a network than eager torch: ONNX Runtime, recorded graphs and a quick gradient."""

"""Choices that launch files check before anything heavy is imported."""

DEVICES = ("auto", "cpu", "cuda")
BACKENDS = ("auto", "torch", "onnx")
CLOCKS = ("realtime", "lockstep")

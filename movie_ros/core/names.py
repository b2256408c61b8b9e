"""Choices that launch files check before anything heavy is imported."""

DEVICES = ("auto", "cpu", "cuda")
BACKENDS = ("auto", "torch", "graph", "onnx")
CLOCKS = ("realtime", "lockstep")
MAX_THREADS, MIN_DUTY, MAX_GPU_MEMORY_MB, MAX_STEPS = 256, 0.01, 1 << 20, 10**9
MAX_QUOTA_MB = 10**9

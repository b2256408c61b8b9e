"""Turns an ONNX graph's wide linear layers into integer products.

ONNX Runtime's own quantiser assumes that no two nodes share a weight, and a planner's all do.
"""

import numpy as np
import onnx
from onnx import helper, numpy_helper

from movie_ros.core.errors import ConfigError

MIN_WIDTH = 128  # a head's narrow first and last layers cost little, and need the precision
LARGEST = 63  # with all eight bits, AVX2's pairwise sums overflow


def with_int8_layers(graph: bytes) -> bytes:
    model = onnx.load_from_string(graph)
    tensors = model.graph.initializer
    wide = {one.name: one for one in tensors if len(one.dims) == 2 and min(one.dims) >= MIN_WIDTH}
    layers = [node for node in model.graph.node if node.op_type == "Gemm" and node.input[1] in wide]
    if not layers:
        raise ConfigError(f"Precision int8 needs heads at least {MIN_WIDTH} wide. Use fp32.")
    for name in sorted({node.input[1] for node in layers}):
        weights = numpy_helper.to_array(wide[name]).T
        scales = (np.abs(weights).max(0) / LARGEST).clip(min=1e-12)
        tensors.remove(wide[name])
        tensors.append(numpy_helper.from_array((weights / scales).round().astype(np.int8), name))
        tensors.append(numpy_helper.from_array(scales, f"{name}.scales"))
    for node in layers:
        rows, weight, bias = node.input
        inputs = [rows, weight, f"{weight}.scales", "", bias]
        node.CopyFrom(helper.make_node("DynamicQuantizeMatMul", inputs, node.output, node.name, domain="com.microsoft"))
    model.opset_import.append(helper.make_opsetid("com.microsoft", 1))
    return bytes(model.SerializeToString())

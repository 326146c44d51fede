"""Builds small ONNX graphs from one float32 input to one output of probabilities."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from onnx import NodeProto, TensorProto, compose, helper, numpy_helper

INPUT, OUTPUT = "inputs", "probabilities"
# Old enough for every onnxruntime that we allow.
OPSETS = {"": 17, "ai.onnx.ml": 3}
IR_VERSION = 8


class Graph:
    def __init__(self, *input_shape: int) -> None:
        self.input_shape = input_shape
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def add(self, operator: str, *operands: str | ArrayLike, **attributes: Any) -> str:
        """Append a node and name its result. An operand is such a name, or a constant."""
        result = f"value{len(self.nodes)}"
        names = [each if isinstance(each, str) else self.constant(each) for each in operands]
        self.nodes.append(helper.make_node(operator, names, [result], **attributes))
        return result

    def constant(self, value: ArrayLike) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def exact_input(self) -> str:
        """The input in double precision, in which scikit-learn computed."""
        return self.add("Cast", INPUT, to=TensorProto.DOUBLE)

    def linear(self, rows: str, weights: ArrayLike, bias: ArrayLike) -> str:
        """Probabilities from weights (inputs, labels). One column gives the second's log-odds."""
        logits = self.add("MatMul", rows, np.asarray(weights, float))
        logits = self.add("Add", logits, np.asarray(bias, float))
        if np.size(bias) == 1:
            logits = self.add("MatMul", logits, [[0.0, 1.0]])
        return self.add("Softmax", logits, axis=1)

    def converted(self, estimator: Any, exact: bool = True) -> str:
        """A scikit-learn classifier's probabilities. Trees compare in single precision."""
        from skl2onnx import to_onnx

        example = np.zeros((1, *self.input_shape), float if exact else np.float32)
        # Probabilities as an array. Options without an id cost a search of every tree's fields.
        options = {id(estimator): {"zipmap": False}}
        graph = to_onnx(estimator, example, "model", options=options, target_opset=OPSETS).graph
        rows = self.exact_input() if exact else INPUT
        graph = compose.add_prefix_graph(graph, "sklearn_")
        self.nodes += [helper.make_node("Identity", [rows], [graph.input[0].name]), *graph.node]
        self.constants += graph.initializer
        return self.add("Cast", graph.output[1].name, to=TensorProto.DOUBLE)

    def row_sums(self, rows: str) -> str:
        return self.add("ReduceSum", rows, np.array([1], np.int64))

    def finish(self, probabilities: str) -> bytes:
        output = helper.make_node("Cast", [probabilities], [OUTPUT], to=TensorProto.FLOAT)
        graph = helper.make_graph(
            [*self.nodes, output],
            "model",
            [_floats(INPUT, ["n", *self.input_shape])],
            [_floats(OUTPUT, ["n", "labels"])],
            self.constants,
        )
        opsets = [helper.make_opsetid(domain, version) for domain, version in OPSETS.items()]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION)
        return bytes(model.SerializeToString())


def _floats(name: str, shape: Sequence[str | int]) -> Any:
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)

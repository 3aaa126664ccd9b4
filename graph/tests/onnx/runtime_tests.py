"""Random nodes, beside ONNX Runtime. Usage: runtime_tests.py RUN_CASES [ROUNDS]"""

import random
import sys
import tempfile

import numpy as np
import onnx
import onnxruntime
from onnx import helper
from random_nodes import GENERATORS, Node
from runner import FORMS, Runner


def model_of(node: Node) -> onnx.ModelProto:
    domain, _, op = node.op.rpartition(".")
    names = ["" if array is None else f"x{position}" for position, array in enumerate(node.inputs)]
    while not names[-1]:
        names.pop()
    inputs = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
        for name, array in zip(names, node.inputs, strict=False)
        if array is not None
    ]
    outputs = [onnx.ValueInfoProto(name=name) for name in node.outputs if name]
    nodes = [helper.make_node(op, names, node.outputs, domain=domain, **node.attributes)]
    opsets = [helper.make_opsetid("", node.opset), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(helper.make_graph(nodes, "node", inputs, outputs), ir_version=10, opset_imports=opsets)


def main() -> int:
    rounds = int(sys.argv[2]) if len(sys.argv) > 2 else 60
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    faults = 0
    with tempfile.TemporaryDirectory() as folder:
        runner = Runner(sys.argv[1], folder)
        for seed in range(rounds * len(GENERATORS)):
            random.seed(seed)
            np.random.seed(seed)
            node = GENERATORS[seed % len(GENERATORS)]()
            model = model_of(node)
            inputs = [np.asarray(array) for array in node.inputs if array is not None]
            feeds = {declared.name: array for declared, array in zip(model.graph.input, inputs, strict=True)}
            expected = onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feeds)
            for form in FORMS:
                answer = runner.check(model, inputs, expected, form)
                # What a node means may depend on the sizes in a way that is not modelled.
                if answer != "right" and not (form == "symbolic" and answer.startswith("unmodelled")):
                    faults += 1
                    shown = [a.tolist() if a.dtype.kind == "i" and a.size < 9 else a.shape for a in inputs]
                    print(f"seed {seed}, {form}: {node.op} {node.opset} {shown} {node.attributes}: {answer}")
                    break
    print(f"onnxruntime {onnxruntime.__version__}: {rounds * len(GENERATORS)} random nodes, {faults} differ")
    return int(faults > 0)


if __name__ == "__main__":
    sys.exit(main())

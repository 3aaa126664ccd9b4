"""The node tests of the `onnx` package, for every op that the reader models. Usage: node_tests.py RUN_CASES [-v]"""

import sys
import tempfile
from collections import Counter
from typing import Any

import numpy as np
import onnx
from onnx.backend.test.case.node import collect_testcases
from runner import FORMS, Array, Runner

# So that a form which stops being modelled is noticed.
LEAST_RIGHT = 1476

# Where the interpreter departs on purpose.
DEPARTURES = {
    "test_dynamicquantizelinear": "a quotient is a tie in float32, and not in float64",
    "test_log1p_special_values": "the logarithm of 0 is undefined, and not -inf",
    "test_logsoftmax_tied_maxima": "the logarithm of 0 is undefined, and not -inf",
    "test_reduce_log_sum_empty_set_expanded": "the logarithm of 0 is undefined, and not -inf",
    "test_reduce_log_sum_exp_empty_set_expanded": "the logarithm of 0 is undefined, and not -inf",
}


def as_arrays(values: Any) -> list[Array] | None:
    """Nothing if there is a sequence or an absent value among them."""
    if not all(isinstance(value, np.ndarray | np.generic | onnx.TensorProto) for value in values):
        return None
    return [onnx.numpy_helper.to_array(v) if isinstance(v, onnx.TensorProto) else np.asarray(v) for v in values]


def main() -> int:
    with np.errstate(all="ignore"):
        cases = collect_testcases()
    counts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as folder:
        runner = Runner(sys.argv[1], folder)
        for case in cases:
            if any(node.op_type not in runner.ops or node.domain for node in case.model.graph.node):
                continue
            inputs, expected = map(as_arrays, case.data_sets[0])
            if inputs is None or expected is None:
                answers = ["unmodelled: a sequence or an optional value"]
            else:
                answers = [runner.check(case.model, inputs, expected, form) for form in FORMS]
            if case.name.startswith(tuple(DEPARTURES)) and answers[0].startswith("wrong"):
                answers = ["departing"]
            faults = [
                (form, a) for form, a in zip(FORMS, answers, strict=False) if a.startswith(("wrong", "undefined"))
            ]
            counts["wrong" if faults else answers[0].partition(":")[0]] += 1
            if faults or ("-v" in sys.argv and answers[0] != "right"):
                print(case.name, faults or answers[0])
    print(f"onnx {onnx.__version__}: {counts.total()} node tests of modelled ops: {dict(counts)}")
    return int(counts["wrong"] > 0 or counts["right"] < LEAST_RIGHT)


if __name__ == "__main__":
    sys.exit(main())

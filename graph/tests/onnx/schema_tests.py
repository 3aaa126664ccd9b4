"""What the reader says that each opset lacks, beside the schemas of the onnx package. Usage: schema_tests.py RUN_CASES"""

import sys
import tempfile
from collections.abc import Iterator

from onnx import NodeProto, defs, helper
from runner import Runner

OPSETS = range(7, 30)
INTEGERS = {f"{sign[0]}{bits}": f"{sign}{bits}" for sign in ("int", "uint") for bits in (8, 16, 32, 64)}
FLOATS = {"f64": "double", "f32": "float", "f16": "float16", "bf16": "bfloat16"}
TYPES = {"bool": "bool", "f8e4m3": "float8e4m3fn", "f8e5m2": "float8e5m2"} | FLOATS | INTEGERS

# ONNX Runtime has these in every opset.
TIMELESS = {"LayerNormalization": 17, "MeanVarianceNormalization": 9, "ThresholdedRelu": 10}
# A Constant is loaded as an initializer, and an If takes a bool or has no meaning.
UNCHECKED = {"Constant", "If"}


def schema_of(op: str, opset: int) -> defs.OpSchema | None:
    opset = max(opset, TIMELESS.get(op, 0))
    schema = defs.get_schema(op, opset) if defs.has(op, opset) else None
    return None if schema is None or schema.deprecated else schema


def uses(op: str, opset: int) -> Iterator[tuple[NodeProto, bool]]:
    """Nodes that each try one thing, and whether the opset has that."""
    schema = schema_of(op, opset)
    versions = [version for other in OPSETS if (version := schema_of(op, other))]
    width = max(len(version.inputs) for version in versions)
    yield helper.make_node(op, [""] * width, []), schema is not None
    if schema is None:
        return
    for position in range(width):
        taken = schema.inputs[position].types if position < len(schema.inputs) else set()
        for ours, theirs in TYPES.items():
            if not any(kind.startswith("seq") for kind in taken) or "tensor(float)" in taken:
                inputs = [ours if other == position else "" for other in range(width)]
                yield helper.make_node(op, inputs, []), f"tensor({theirs})" in taken
    for name in sorted({name for version in versions for name in version.attributes}):
        yield helper.make_node(op, [""] * width, [], **{name: 0}), name in schema.attributes


def main() -> int:
    count = faults = 0
    with tempfile.TemporaryDirectory() as folder:
        runner = Runner(sys.argv[1], folder, "--lacked")
        ops = sorted(op for op in runner.ops - UNCHECKED if defs.has(op))
        for opset in OPSETS:
            cases = [use for op in ops for use in uses(op, opset)]
            graph = helper.make_graph([node for node, _ in cases], "uses", [], [])
            answer = runner.ask(helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)]))
            for (node, has), lacked in zip(cases, answer, strict=True):
                if has == (lacked == "1"):
                    faults += 1
                    print(f"opset {opset} has={has}: {node.op_type} {node.input} {[a.name for a in node.attribute]}")
            count += len(cases)
    print(f"{count} uses of ops beside their schemas, {faults} differ")
    return int(faults > 0)


if __name__ == "__main__":
    sys.exit(main())

"""What the reader knows of each opset, beside the schemas of the onnx package. Usage: schema_tests.py RUN_CASES"""

import sys
import tempfile
from collections.abc import Iterator

from onnx import NodeProto, defs, helper
from runner import Runner

OPSETS = range(7, 30)
# So that a default which stops being known is noticed.
LEAST_DEFAULTS = 2837
INTEGERS = {f"{sign[0]}{bits}": f"{sign}{bits}" for sign in ("int", "uint") for bits in (8, 16, 32, 64)}
FLOATS = {"f64": "double", "f32": "float", "f16": "float16", "bf16": "bfloat16"}
TYPES = {"bool": "bool", "f8e4m3": "float8e4m3fn", "f8e5m2": "float8e5m2"} | FLOATS | INTEGERS

# ONNX Runtime has the first in every opset, and the second where it is deprecated.
TIMELESS = {"LayerNormalization": 17, "MeanVarianceNormalization": 9, "ThresholdedRelu": 10}
STILL_RUN = {"GroupNormalization"}
# A Constant is loaded as an initializer, and an If takes a bool or has no meaning.
UNCHECKED = {"Constant", "If"}


def schema_of(op: str, opset: int) -> defs.OpSchema | None:
    opset = max(opset, TIMELESS.get(op, 0))
    schema = defs.get_schema(op, opset) if defs.has(op, opset) else None
    return None if schema is None or (schema.deprecated and op not in STILL_RUN) else schema


def versions_of(op: str) -> list[defs.OpSchema]:
    return [version for opset in OPSETS if (version := schema_of(op, opset))]


def uses(op: str, opset: int) -> Iterator[tuple[NodeProto, bool]]:
    """Nodes that each try one thing, and whether the opset has that."""
    schema, versions = schema_of(op, opset), versions_of(op)
    width = max(len(version.inputs) for version in versions)
    yield helper.make_node(op, ["any"] * width, []), schema is not None
    if schema is None:
        return
    for position in range(width):
        taken = schema.inputs[position].types if position < len(schema.inputs) else set()
        for ours, theirs in TYPES.items():
            if not any(kind.startswith("seq") for kind in taken) or "tensor(float)" in taken:
                inputs = [ours if other == position else "any" for other in range(width)]
                yield helper.make_node(op, inputs, []), f"tensor({theirs})" in taken
    for name in sorted({name for version in versions for name in version.attributes}):
        yield helper.make_node(op, ["any"] * width, [], **{name: 0}), name in schema.attributes


def settings(opset: int) -> Iterator[tuple[NodeProto, bool]]:
    """Nodes with an attribute at what is its default in any op, and whether it is the default of this one."""
    schemas = [schema for schema in defs.get_all_schemas_with_history() if not schema.domain]
    values = {a.default_value.SerializeToString(): a.default_value for s in schemas for a in s.attributes.values()}
    for op in sorted({schema.name for schema in schemas}):
        schema = schema_of(op, opset)
        names = {name for version in versions_of(op) for name in version.attributes}
        for value in values.values():
            if schema and value.name in names:
                is_default = value.name in schema.attributes and schema.attributes[value.name].default_value == value
                yield NodeProto(op_type=op, input=["any"] * 8, attribute=[value]), is_default


def main() -> int:
    tried = defaults = 0
    faults = []
    with tempfile.TemporaryDirectory() as folder:
        runner = Runner(sys.argv[1], folder, "--schemas")

        def judged(cases: list[tuple[NodeProto, bool]], opset: int) -> list[tuple[tuple[NodeProto, bool], str]]:
            graph = helper.make_graph([node for node, _ in cases], "uses", [], [])
            answer = runner.ask(helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)]))
            return list(zip(cases, answer.split(), strict=True))

        ops = sorted(op for op in runner.ops - UNCHECKED if defs.has(op))
        for opset in OPSETS:
            used = judged([use for op in ops for use in uses(op, opset)], opset)
            faults += [(opset, word, node) for (node, has), word in used if has == (word == "lacked")]
            stated = judged(list(settings(opset)), opset)
            faults += [(opset, word, node) for (node, right), word in stated if word == "default" and not right]
            defaults += sum(word == "default" for _, word in stated)
            tried += len(used) + len(stated)
    for opset, word, node in faults:
        print(f"not {word} in opset {opset}: {helper.printable_node(node)}")
    print(f"{tried} uses of ops beside their schemas, with {defaults} defaults: {len(faults)} differ")
    return int(bool(faults) or defaults < LEAST_DEFAULTS)


if __name__ == "__main__":
    sys.exit(main())

"""Checks the folders that `stridewise fuzz` leaves against ONNX Runtime, with its optimisations off.

usage: confirm.py FOLDER...

A fault is confirmed if the two models differ there too. A sample is confirmed if the interpreter's outputs are the
runtime's. The exit status is 1 if anything is not confirmed.
"""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from runtime import open_session

Arrays = dict[str, NDArray[Any]]


def load_arrays(folder: Path) -> Arrays:
    return {path.stem: np.load(path) for path in folder.glob("*.npy")}


def run(path: Path, inputs: Arrays) -> Arrays:
    """An input that is not given is all ones, with each symbol at 2."""
    model = onnx.load(path)
    names = [output.name for output in model.graph.output]
    # The runtime merges casts at every level of optimisation, but not those whose results are outputs.
    for node in model.graph.node:
        if node.op_type == "Cast" and node.output[0] not in names:
            model.graph.output.add(name=node.output[0])
    session = open_session(model.SerializeToString())
    feed = {}
    for declared in session.get_inputs():
        name = declared.type.removeprefix("tensor(").removesuffix(")")
        shape = [extent if isinstance(extent, int) else 2 for extent in declared.shape]
        feed[declared.name] = inputs.get(declared.name, np.ones(shape, "float32" if name == "float" else name))
    return dict(zip(names, session.run(names, feed), strict=True))


def check_sample(expected: Arrays, got: Arrays) -> tuple[bool, str]:
    for name, array in expected.items():
        if array.shape != got[name].shape or array.dtype != got[name].dtype:
            return False, f"{name} is {got[name].dtype}{list(got[name].shape)}, not {array.dtype}{list(array.shape)}"
        # The interpreter gives NaN for what the standard leaves open.
        known = np.isfinite(array)
        if not np.allclose(got[name][known], array[known], rtol=1e-2, atol=1e-3):
            return False, f"{name} is not what the interpreter gives"
    return True, "the interpreter's outputs are the runtime's"


def check_fault(finding: dict[str, Any], before: Arrays, after: Arrays) -> tuple[bool, str]:
    if len(before) != len(after):
        return True, f"{len(before)} outputs become {len(after)}"
    example = finding.get("counterexample", {})
    for (name, one), other in zip(before.items(), after.values(), strict=True):
        if one.shape != other.shape or one.dtype != other.dtype:
            return True, f"{name}: {one.dtype}{list(one.shape)} becomes {other.dtype}{list(other.shape)}"
        if name == example.get("output") and "index" in example:
            was, now = one[tuple(example["index"])].item(), other[tuple(example["index"])].item()
            # A difference by rounding confirms nothing: it has to be the one that was predicted.
            gap = np.nan if example["after"] is None else float(example["after"]) - float(example["before"])
            as_predicted = abs(now - was - gap) <= abs(gap) / 2 if np.isfinite(gap) else True
            return was != now and as_predicted, f"{name}{example['index']}: {was:.9g} becomes {now:.9g}"
    return False, "the runtime shows no difference in types or shapes"


def check(folder: Path) -> tuple[bool, str]:
    finding = json.loads((folder / "finding.json").read_text())
    inputs = load_arrays(folder / "inputs")
    try:
        before = run(folder / "before.onnx", inputs)
    except Exception as error:
        return False, f"the original does not run: {error}"
    if finding["kind"] in ("identical", "proved"):
        return check_sample(load_arrays(folder / "outputs"), before)
    if finding["kind"] in ("crash", "hang"):
        return True, "the original runs"
    try:
        after = run(folder / "after.onnx", inputs)
    except Exception as error:
        return True, f"the result does not run: {error}"
    return check_fault(finding, before, after)


def main() -> int:
    results = [(name, *check(Path(name))) for name in sys.argv[1:]]
    for name, confirmed, detail in results:
        print(f"{name}: {'confirmed' if confirmed else 'NOT CONFIRMED'}: {' '.join(detail.split())}")
    count = sum(confirmed for _, confirmed, _ in results)
    print(f"{count} of {len(results)} confirmed")
    return 0 if count == len(results) else 1


if __name__ == "__main__":
    sys.exit(main())

"""Writes the small models and arrays that the manual's commands read into models/. It needs the onnx package."""

from pathlib import Path

import numpy as np
import onnx
import onnx.parser

VOCABULARY, POSITIONS, WIDTH = 50, 64, 16

# One block of a transformer: embeddings, attention with two heads, and a GELU that is written out.
BLOCK = """
<ir_version: 9, opset_import: ["": 20]>
block (int64[batch, seq] ids) => (float[batch, seq, 16] out)
<int64[1] zero = {0}, int64[4] split = {0, 0, 2, 8}, int64[3] merge = {0, 0, 16},
 float root = {1.4142135}, float one = {1}, float half = {0.5}> {
  embedded = Gather(tokens, ids)
  length = Shape<start = 1>(ids)
  places = Slice(positions, zero, length)
  x = Add(embedded, places)
  projected = MatMul(x, projection)
  heads = Reshape(projected, split)
  values = Transpose<perm = [0, 2, 1, 3]>(heads)
  keys = Transpose<perm = [0, 1, 3, 2]>(values)
  scores = MatMul(values, keys)
  weights = Softmax<axis = -1>(scores)
  context = MatMul(weights, values)
  rows = Transpose<perm = [0, 2, 1, 3]>(context)
  merged = Reshape(rows, merge)
  product = MatMul(merged, dense)
  hidden = Add(product, bias)
  GELU
}
"""
GELU_IN_PARTS = """scaled = Div(hidden, root) curve = Erf(scaled) gate = Add(curve, one)
  gated = Mul(hidden, gate) out = Mul(gated, half)"""

random = np.random.default_rng(0)


def draw(*shape: int) -> np.typing.NDArray[np.float32]:
    return (random.integers(-64, 64, shape) / 128).astype(np.float32)


weights = {
    "tokens": draw(VOCABULARY, WIDTH),
    "positions": draw(POSITIONS, WIDTH),
    "projection": draw(WIDTH, WIDTH),
    "dense": draw(WIDTH, WIDTH),
    "bias": draw(WIDTH),
}
original = BLOCK.replace("GELU", GELU_IN_PARTS)
fused = BLOCK.replace("GELU", "out = Gelu(hidden)")
wrong = fused.replace("axis = -1", "axis = -2")

folder = Path("models")
(folder / "passes").mkdir(parents=True, exist_ok=True)
for name, text in {
    "before": original,
    "after": fused,
    "wrong": wrong,
    "passes/0_export": original,
    "passes/1_fuse_gelu": fused,
    "passes/2_move_softmax": wrong,
}.items():
    model = onnx.parser.parse_model(text)
    model.graph.initializer.extend(onnx.numpy_helper.from_array(array, key) for key, array in weights.items())
    onnx.save(model, folder / f"{name}.onnx")

queries, keys = draw(2, 5, 3, 4), draw(2, 5, 3, 4)
np.save(folder / "q.npy", queries)
np.save(folder / "k.npy", keys)
np.save(folder / "ids.npy", random.integers(0, VOCABULARY, (2, 7)))
# The result of a kernel that leaves out the last key.
scores = np.einsum("bqhd,bkhd->bhqk", queries, keys)
scores[..., -1] = 0
np.save(folder / "scores.npy", scores)

"""A layout, a proof and a contraction, from Python."""

from pathlib import Path

import numpy as np

import stridewise

values = np.arange(2 * 5 * 3 * 4, dtype=np.float32).reshape(2, 5, 3, 4).transpose(0, 2, 1, 3)
assert stridewise.why_copy(values, (6, 5, 4)) is not None

attention = Path(__file__).parents[1] / "attention"
stridewise.assert_equivalent(attention / "before.sw", attention / "after.sw")

weights = np.ones((2, 3, 5, 5), dtype=np.float32)
assert np.array_equal(stridewise.einsum("bhqk,bhkd->bhqd", weights, values), weights @ values)
print("all three hold")

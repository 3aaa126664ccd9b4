import inspect
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import stridewise

SIZES = dict(zip("abcdijkl", (2, 3, 5, 1, 4, 4, 7, 6), strict=True))
EQUATIONS = [
    "ij,jk->ik",
    "ij,jk",
    "abik,abkj->abij",
    "bdc,ck->kbd",
    "i,i->",
    "i,k->ki",
    "ii,ik->k",
    ",ab->ba",
    "abc->cab",
    "abc->b",
    "ii",
    "ii->i",
    "ab,bc,ck->ak",
    "ai,bj,ijk,kl->abl",
]


def strided(random: np.random.Generator, shape, dtype) -> np.ndarray:
    """Small integers, so that every order of summing gives the same, on any strides."""
    order, steps = random.permutation(len(shape)), random.choice([1, 1, 2, -1], len(shape))
    stored = np.array(random.integers(-2, 3, [shape[axis] * 2 for axis in order]), dtype).transpose(np.argsort(order))
    return stored[..., *(slice(None, None, step) for step in steps)][..., *map(slice, shape)]


def operands(random: np.random.Generator, equation: str, dtype) -> list[np.ndarray]:
    return [strided(random, [SIZES[index] for index in term], dtype) for term in equation.split("->")[0].split(",")]


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.float16, np.int32])
@pytest.mark.parametrize("equation", EQUATIONS)
def test_it_agrees_with_numpy(equation: str, dtype) -> None:
    random = np.random.default_rng(1)
    for _ in range(3):
        arrays = operands(random, equation, dtype)
        expected = np.einsum(equation, *arrays)
        np.testing.assert_array_equal(stridewise.einsum(equation, *arrays), expected, strict=True)
        out = strided(random, expected.shape, dtype)
        assert stridewise.einsum(equation, *arrays, out=out) is out
        np.testing.assert_array_equal(out, expected)


def test_empty_broadcast_and_read_only_arrays() -> None:
    wide = np.broadcast_to(np.arange(3.0), (2, 4, 3))
    for left, right in [(np.ones((2, 0)), np.ones((0, 3))), (np.ones((0, 2)), np.ones((2, 3))), (wide, wide[0].T)]:
        np.testing.assert_array_equal(stridewise.einsum("...ij,jk", left, right), left @ right, strict=True)


def test_a_kept_plan_serves_only_its_own_layouts() -> None:
    square = np.arange(9.0).reshape(3, 3)
    for _ in range(2):
        for left in (square, square.T, square[::-1], square[:2], square + 1, square.astype(np.float32)):
            right = square.astype(left.dtype)
            np.testing.assert_array_equal(stridewise.einsum("ij,jk", left, right), left @ right)
            np.testing.assert_array_equal(stridewise.einsum("ij,kj", left, right), left @ right.T)
            for order in "CF":
                out = np.empty(left.shape, left.dtype, order)
                np.testing.assert_array_equal(stridewise.einsum("ij,jk", left, right, out=out), left @ right)


@pytest.mark.parametrize("equation", ["ij,jk->ik", "ij->ji", "ij,jk,kl->il"])
@pytest.mark.parametrize("shift", [0, 1, 63, 64, -63, -64])
def test_out_may_overlap_an_operand(equation: str, shift: int) -> None:
    memory = np.random.default_rng(2).integers(-3, 4, 192).astype(np.float32)
    arrays = [memory[64:128].reshape(8, 8)] * (equation.count(",") + 1)
    expected = memory.copy()
    expected[64 + shift : 128 + shift] = np.einsum(equation, *arrays).T.ravel()
    stridewise.einsum(equation, *arrays, out=memory[64 + shift : 128 + shift].reshape(8, 8).T)
    np.testing.assert_array_equal(memory, expected)


def test_threads_share_plans() -> None:
    def agrees(seed: int) -> bool:
        a, b, c = np.random.default_rng(seed).integers(-3, 4, (3, 48, 48)).astype(np.float64)
        return np.array_equal(stridewise.einsum("ij,jk,kl", a, b, c), a @ b @ c)

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(agrees, range(64)))


def test_any_dlpack_array_will_do(foreign) -> None:
    square, out = np.arange(9.0).reshape(3, 3), np.empty((3, 3))
    np.testing.assert_array_equal(stridewise.einsum("ij,jk", foreign(square.T), square), square.T @ square)
    stridewise.einsum("ij,jk", square, square, out=foreign(out))
    np.testing.assert_array_equal(out, square @ square)


def test_torch_gives_torch() -> None:
    torch = pytest.importorskip("torch")
    for dtype in (torch.float32, torch.bfloat16):
        a = torch.arange(12, dtype=dtype).reshape(3, 4)[1:] % 4
        assert torch.equal(stridewise.einsum("ij,jk", a, a.T), a @ a.T)
    weight = torch.ones(2, 2, requires_grad=True)
    with pytest.raises(stridewise.Error, match="gradient"):
        stridewise.einsum("ij->ji", weight)
    with torch.no_grad():
        assert stridewise.einsum("ij->", weight) == 4
    with pytest.raises(stridewise.Error, match="resolve_neg"):
        stridewise.einsum("i->", torch.ones(2, dtype=torch.complex64).conj().imag)
    saved = torch.ones(2, 2)
    loss = (weight * saved).sum()
    stridewise.einsum("ij->ji", torch.zeros(2, 2), out=saved)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


ONES = np.ones((2, 2))


@pytest.mark.parametrize(
    ("arguments", "out", "cause"),
    [
        (("ij",), None, "at least one"),
        (("ij,jk", ONES, np.ones((3, 2))), None, "sizes 2 and 3"),
        (("ij,jk", ONES), None, "ij,jk"),
        (("ij->k", ONES), None, "must be in an operand"),
        (("ij,jk", ONES, ONES.astype(np.float32)), None, "one element type"),
        (("ij", ONES), ONES.astype(np.float32), "one element type"),
        (("ij", ONES.astype(np.int64)), None, "float64"),
        (("ij", ONES.astype(">f8")), None, "order"),
        (("i", np.zeros(3, "f8, u1")["f0"]), None, "stride"),
        (("ij", np.ma.array(ONES)), None, "masked"),
        (("i", np.zeros(17, np.uint8)[1:].view(np.float64)), None, "multiple"),
        (("ij", ONES), np.ones(3), "shape"),
        (("ij", ONES), np.broadcast_to(ONES, (2, 2)), "read-only"),
        (("ij", ONES), np.lib.stride_tricks.as_strided(np.ones(3), (2, 2), (8, 8)), "share an address"),
    ],
)
def test_bad_input_names_its_cause(arguments, out, cause: str) -> None:
    with pytest.raises(stridewise.Error, match=cause):
        stridewise.einsum(*arguments, out=out)


def test_a_kept_plan_does_not_hide_bad_input() -> None:
    out = np.empty((2, 2))
    for _ in range(2):
        assert stridewise.einsum("ij->ji", ONES, out=out) is out
        assert stridewise.einsum("ij->ji", ONES, out=None, stream=None).shape == (2, 2)
    with pytest.raises(TypeError, match="into"):
        stridewise.einsum("ij->ji", ONES, into=out)
    with pytest.raises(TypeError):
        stridewise.einsum(ONES, ONES)
    with pytest.raises(stridewise.Error, match="order"):
        stridewise.einsum("ij->ji", ONES.astype(">f8"), out=out)
    out.flags.writeable = False
    with pytest.raises(stridewise.Error, match="read-only"):
        stridewise.einsum("ij->ji", ONES, out=out)


def test_it_is_an_ordinary_function() -> None:
    assert pickle.loads(pickle.dumps(stridewise.einsum)) is stridewise.einsum
    assert list(inspect.signature(stridewise.einsum).parameters) == ["equation", "arrays", "out", "stream"]


def test_integers_wrap_and_large_temporaries_leave_the_stack() -> None:
    a, b, c = np.random.default_rng(3).integers(-(2**31), 2**31, (3, 60, 60), np.int32)
    np.testing.assert_array_equal(stridewise.einsum("ij,jk,kl", a, b, c), a @ b @ c, strict=True)


def test_a_list_is_no_array() -> None:
    with pytest.raises(TypeError, match="__dlpack__"):
        stridewise.einsum("i", [1.0])

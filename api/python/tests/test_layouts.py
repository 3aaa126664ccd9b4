import itertools
import pickle
import random

import numpy as np
import pytest

import stridewise
from stridewise import Layout, layout_of

HEADS = Layout((2, 3, 5, 4), (60, 4, 12, 1))


def addresses(layout: Layout) -> list[int]:
    return [layout.address(index) for index in np.ndindex(layout.shape)]


def test_reshapes_agree_with_numpy() -> None:
    draw = random.Random(1)
    views = 0
    for _ in range(500):
        array = np.arange(4 * 6 * 4).reshape(4, 6, 4)[
            tuple(slice(None, None, draw.choice([1, 1, -1, 2])) for _ in "abc")
        ]
        array = array.transpose(draw.sample(range(3), 3))
        shape = draw.choice([(-1,), (2, -1), (-1, 2), (array.shape[0], -1), (-1, array.shape[2], 1)])
        layout, reshaped = layout_of(array), array.reshape(shape)
        is_view = np.shares_memory(array, reshaped)
        assert layout.can_reshape(shape) == is_view == (stridewise.why_copy(array, shape) is None)
        view = layout.reshape(shape)
        assert (view and addresses(view)) == (reshaped.ravel().tolist() if is_view else None)
        views += is_view
    assert 20 < views < 450


def test_a_copy_has_its_reason() -> None:
    assert "runs across axis 0 (size 2) and axis 1 (size 3)" in HEADS.why_copy([6, 5, 4])
    assert HEADS.collapse(0, 1) is None
    assert HEADS.transpose([0, 2, 1, -1]).collapse(1, -1) == Layout((2, 60))


def test_views_have_the_addresses_of_numpy() -> None:
    array = np.arange(24).reshape(4, 6)
    layout = layout_of(array)
    assert addresses(layout.slice(1, 4, None, -2)) == array[:, 4::-2].ravel().tolist()
    assert addresses(layout.broadcast((2, 4, 6))) == np.broadcast_to(array, (2, 4, 6)).ravel().tolist()
    assert addresses(layout.transpose((1, 0)).compose(Layout((3,), (4,), 1))) == array.T.ravel()[1:12:4].tolist()
    assert layout.coalesce() == Layout([24])
    assert layout.is_dense() and not HEADS.is_dense()


def test_overlap_counts_from_the_storage() -> None:
    array = np.zeros((4, 6))
    parts = [array[:, ::2], array[:, 1::2], array[1:], array[::-1][:1], np.lib.stride_tricks.as_strided(array[3:])]
    for first, second in itertools.combinations(parts, 2):
        assert layout_of(first).overlaps(layout_of(second)) == np.shares_memory(first, second)
    assert layout_of(np.broadcast_to(array, (2, 4, 6))).overlaps() and not HEADS.overlaps()


def test_a_layout_is_a_value() -> None:
    assert pickle.loads(pickle.dumps(HEADS)) == eval(repr(HEADS)) == HEADS != "text"
    assert len({HEADS, Layout(np.array(HEADS.shape), list(HEADS.strides)), Layout(HEADS.shape)}) == 2
    assert str(Layout((2, 3), offset=5)) == "[2, 3]:[3, 1] + 5"


def test_any_dlpack_array_has_a_layout(foreign) -> None:
    assert layout_of(foreign(np.zeros((2, 3)).T)) == Layout((3, 2), (1, 3))


def test_a_torch_tensor_needs_no_data() -> None:
    torch = pytest.importorskip("torch")
    assert layout_of(torch.empty(4, 6, device="meta", requires_grad=True)[1:].T) == Layout((6, 3), (1, 6), 6)


@pytest.mark.parametrize(
    ("call", "kind", "cause"),
    [
        (lambda: Layout((2, -3)), stridewise.Error, "negative"),
        (lambda: Layout((2, 3), (1,)), stridewise.Error, "as many strides"),
        (lambda: Layout((2**63,)), stridewise.Error, "64 bits"),
        (lambda: Layout((1,) * 65), stridewise.Error, "limit of 64"),
        (lambda: Layout((2.5,)), TypeError, "integer"),
        (lambda: Layout(3), TypeError, "iterable"),
        (lambda: HEADS.can_reshape((7,)), stridewise.Error, "element count"),
        (lambda: HEADS.reshape((7, -1)), stridewise.Error, "element count"),
        (lambda: HEADS.collapse(0, 4), stridewise.Error, "no axis 4"),
        (lambda: HEADS.transpose((0, 0, 1, 2)), stridewise.Error, "twice"),
        (lambda: HEADS.slice(0, step=0), stridewise.Error, "step"),
        (lambda: HEADS.broadcast((3, 3, 5, 4)), stridewise.Error, "does not broadcast"),
        (lambda: HEADS.address((2, 0, 0, 0)), stridewise.Error, "no index"),
        (lambda: layout_of(np.zeros(3, "f4,i1")["f0"]), stridewise.Error, "no multiples"),
        (lambda: layout_of("text"), TypeError, "neither"),
        (lambda: stridewise.ask("unheard"), stridewise.Error, "no op"),
        (lambda: stridewise.view(["N"], assume="N < 0"), stridewise.Error, "contradict"),
        (lambda: stridewise.plan("ij,jk", (2, 3), (4, 5)), stridewise.Error, "sizes 3 and 4"),
        (lambda: stridewise.plan("i,i", np.ones(2), np.ones(2, "f4")), stridewise.Error, "f32 and f64"),
        (lambda: stridewise.plan("i,i", (2,), (2,), target=3), stridewise.Error, "target: expected a string"),
    ],
)
def test_bad_input_names_its_cause(call, kind: type[Exception], cause: str) -> None:
    with pytest.raises(kind, match=cause):
        call()


def test_only_an_outright_yes_is_true() -> None:
    steps = "transpose(0, 2, 1, 3)", "collapse(0, 1)"
    merged = stridewise.view(["B", "S", "H", "D"], *steps)
    assert (merged.verdict, merged.condition, bool(merged)) == ("when", "B == 1 or H == 1 or S == 1", False)
    assert "runs across" in merged["steps"][1]["witness"]["reason"]
    assert "lies at" in merged.reason
    assert stridewise.view(["B", "S", "H", "D"], *steps, assume="S == 1")


def test_the_oracle_takes_layouts_and_arrays() -> None:
    assert stridewise.ask("reshape", layout=HEADS, to=[np.int64(6), 5, 4]).verdict == "never"
    assert stridewise.ask("describe", layout=np.zeros((4, 6))[1:])["highest"] == 23


def test_a_plan_takes_the_type_of_its_arrays() -> None:
    values = np.zeros((2, 64, 3, 32), np.float16).transpose(0, 2, 1, 3)
    report = stridewise.plan("bhqk,bhkd->bhqd", (2, 3, 64, 64), values, prefer="no-copy")
    assert report and report["copied_bytes"] == 0
    assert report["contraction"]["dtype"] == "f16"

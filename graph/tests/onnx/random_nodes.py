"""Single nodes with random attributes and sizes: the forms that the node tests leave out, and ONNX Runtime's ops."""

import random
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from runner import Array


class Node(NamedTuple):
    op: str
    inputs: list[Array | None]
    attributes: dict[str, Any]
    opset: int = 21
    outputs: Sequence[str] = ("y",)


pick = random.choice
between = random.randint
INT64_MAX = 2**63 - 1


def floats(*shape: int) -> Array:
    return np.random.standard_normal(shape).astype(np.float32)


def ints(values: Any) -> Array:
    return np.asarray(values, dtype=np.int64)


def some(count: int, least: int, greatest: int) -> list[int]:
    return [between(least, greatest) for _ in range(count)]


def extents(least: int = 0) -> list[int]:
    return [pick([least, 1, 1, 2, 2, 3, 3, 4, 5]) for _ in range(between(1, 4))]


def axes_of(rank: int) -> list[int]:
    return [axis - pick([0, rank]) for axis in random.sample(range(rank), between(1, rank))]


def maybe(array: Array) -> Array | None:
    return pick([array, None])


def slices() -> Node:
    shape = extents()
    axes = axes_of(len(shape))
    steps = [pick([1, 1, 2, 3, -1, -2, 7]) for _ in axes]
    starts = [pick([between(-7, 7), 0, -1, INT64_MAX, -INT64_MAX]) for _ in axes]
    ends = [pick([between(-7, 7), between(-2, 2), INT64_MAX if step > 0 else -INT64_MAX - 1]) for step in steps]
    x = pick([floats(*shape), ints(floats(*shape) * 9)])
    if between(0, 4) == 0:
        return Node("Slice", [x], {"starts": starts, "ends": ends, "axes": axes}, 9)
    return Node("Slice", [x, ints(starts), ints(ends), ints(axes), ints(steps)], {})


def reshapes() -> Node:
    shape = extents(1)
    target = random.sample(shape, len(shape))
    target = [pick([extent, 0]) if extent == old else extent for extent, old in zip(target, shape, strict=True)]
    target[random.randrange(len(target))] = -1
    x = floats(*shape)
    return pick(
        [
            Node("Reshape", [x, ints(target)], {}),
            Node("Flatten", [x], {"axis": between(-len(shape), len(shape))}),
            Node("Unsqueeze", [x], {"axes": [between(-len(shape) - 1, len(shape))]}, 11),
            Node("Expand", [x, ints([2] + [pick([1, n if n > 1 else between(0, 3)]) for n in shape])], {}),
            Node("Tile", [x, ints(some(len(shape), 0, 2))], {}),
            Node("Shape", [x], {"start": between(-5, 5), "end": between(-5, 5)}),
            Node("Trilu", [floats(*shape, 3), ints(between(-4, 4))], {"upper": between(0, 1)}),
        ]
    )


def splits() -> Node:
    lengths = some(between(1, 3), 0, 3)
    names = ["a", "b", "c"][: len(lengths)]
    x = floats(2, sum(lengths))
    return pick(
        [
            Node("Split", [x], {"axis": -1, "split": lengths}, 11, names),
            Node("Split", [x, ints(lengths)], {"axis": 1}, 13, names),
            Node("Split", [floats(between(5, 9))], {"num_outputs": len(names)}, 18, names),
        ]
    )


def pads() -> Node:
    shape = some(between(1, 3), 3, 5)
    mode = pick(["constant", "edge", "reflect", "wrap"])
    widths = some(2 * len(shape), -1 if mode in ("constant", "edge") else 0, 2)
    if mode != "wrap" and between(0, 3) == 0:
        return Node("Pad", [floats(*shape)], {"mode": mode, "pads": widths, "value": 1.5}, 10)
    return Node("Pad", [floats(*shape), ints(widths), maybe(floats())], {"mode": mode})


def window(rank: int) -> dict[str, Any]:
    taps = some(rank, 1, 3)
    attributes: dict[str, Any] = {"kernel_shape": taps, "strides": some(rank, 1, 3)}
    if between(0, 2) == 0:
        # ONNX Runtime pads by a negative width where the stride is beyond the window. The specification does not.
        strides = [between(1, tap) for tap in taps]
        return attributes | {"auto_pad": pick(["SAME_UPPER", "SAME_LOWER", "VALID"]), "strides": strides}
    return attributes | {"dilations": some(rank, 1, 2), "pads": [between(0, tap - 1) for tap in taps * 2]}


def pools() -> Node:
    rank = between(1, 2)
    op = pick(["MaxPool", "AveragePool", "AveragePool", "LpPool"])
    attributes = window(rank) | ({"count_include_pad": between(0, 1)} if op == "AveragePool" else {})
    attributes["ceil_mode"] = 0 if attributes.get("auto_pad") == "VALID" else between(0, 1)
    if attributes["ceil_mode"] and attributes.get("count_include_pad"):
        # There ONNX Runtime takes one axis's padding for another's.
        width = between(0, min(attributes["kernel_shape"]) - 1)
        attributes |= {"dilations": None, "pads": [width] * 2 * rank if "pads" in attributes else None}
    return Node(op, [floats(1, 2, *some(rank, 5, 9))], attributes, pick([19, 22]))


def convolutions() -> Node:
    rank, groups = between(1, 2), between(1, 2)
    attributes = window(rank) | {"group": groups}
    x = floats(2, 2 * groups, *some(rank, 5, 7))
    taps, bias = attributes["kernel_shape"], maybe(floats(3 * groups))
    op = pick(["Conv", "ConvTranspose", "com.microsoft.FusedConv"])
    if op == "ConvTranspose":
        attributes["output_padding"] = [between(0, stride - 1) for stride in attributes["strides"]]
        return Node(op, [x, floats(2 * groups, 3, *taps), bias], attributes)
    if op != "Conv":
        activations = {"Relu": [], "Tanh": [], "Sigmoid": [], "LeakyRelu": [0.3], "Clip": [-1.0, 2.0]}
        name, parameters = pick([*activations.items(), ("HardSigmoid", [0.3, 0.4])])
        attributes |= {"activation": name, "activation_params": parameters or None}
    return Node(op, [x, floats(3 * groups, 2, *taps), bias], attributes)


def conv_with_summand() -> Node:
    inputs = [floats(1, 2, 4, 4), floats(3, 2, 3, 3), maybe(floats(3)), floats(1, 3, 2, 2)]
    return Node("com.microsoft.FusedConv", inputs, {"activation": "Relu"})


def gemms() -> Node:
    m, n, k = some(3, 1, 3)
    attributes: dict[str, Any] = {"transA": between(0, 1), "transB": between(0, 1)}
    attributes |= {"alpha": pick([1.0, 0.3]), "beta": pick([0.0, 1.0, -2.0])}
    a = floats(k, m) if attributes["transA"] else floats(m, k)
    b = floats(n, k) if attributes["transB"] else floats(k, n)
    inputs = [a, b, maybe(floats(*pick([(), (n,), (m, 1), (m, n)])))]
    if between(0, 1):
        return Node("Gemm", inputs, attributes)
    plain = dict.fromkeys(["Relu", "Tanh", "Sigmoid", "Softplus", "Softsign"], "")
    sloped = dict.fromkeys(["LeakyRelu", "Elu", "ThresholdedRelu"], "alpha")
    name, parameters = pick(list((plain | sloped | {"HardSigmoid": "alpha beta", "Selu": "alpha gamma"}).items()))
    attributes |= {f"activation_{parameter}": random.uniform(0.1, 0.9) for parameter in parameters.split()}
    return Node("com.microsoft.FusedGemm", inputs, attributes | {"activation": name})


def fused_matmuls() -> Node:
    attributes: dict[str, Any] = {"alpha": pick([1.0, 0.25])}
    batch = some(between(0, 2), 1, 3)
    operands: list[Array | None] = []
    for side, matrix in ("A", [2, 4]), ("B", [4, 5]):
        attributes |= {f"trans{side}": between(0, 1), f"transBatch{side}": between(0, 1) if batch else 0}
        rows, columns = matrix[::-1] if attributes[f"trans{side}"] else matrix
        operands.append(floats(*([rows, *batch] if attributes[f"transBatch{side}"] else [*batch, rows]), columns))
    if not batch and not attributes["transA"] and between(0, 1):
        operands[between(0, 1)] = floats(4)
    return Node("com.microsoft.FusedMatMul", operands, attributes)


def resizes() -> Node:
    x = floats(1, 2, *some(2, 1, 6))
    coordinates = pick(["half_pixel", "asymmetric", "align_corners", "pytorch_half_pixel", "half_pixel_symmetric"])
    attributes = {"mode": pick(["nearest", "nearest", "linear"]), "coordinate_transformation_mode": coordinates}
    attributes["nearest_mode"] = pick(["floor", "ceil", "round_prefer_floor", "round_prefer_ceil"])
    # At these scales float32 rounds no coordinate across a boundary, and the shape changes.
    scales = np.float32([1, 1, pick([2, 4]), pick([1, 2, 0.5 if x.shape[3] > 1 else 1])])
    if between(0, 5) == 0:
        return Node("Resize", [x, np.maximum(scales, 1)], {"mode": attributes["mode"]}, 10)
    return Node("Resize", pick([[x, None, scales], [x, None, None, ints(x.shape * np.maximum(scales, 1))]]), attributes)


def reductions() -> Node:
    op = "Reduce" + pick(["Sum", "Mean", "Max", "Min", "Prod", "L1", "L2", "SumSquare", "LogSumExp"])
    x = floats(*extents(1))
    axes = axes_of(x.ndim)
    flags = {"keepdims": between(0, 1)}
    return pick(
        [
            Node(op, [x], flags | {"axes": pick([axes, None])}, 11),
            Node(op, [x, maybe(ints(axes))], flags, 18),
            Node(op, [x, ints([])], flags | {"noop_with_empty_axes": between(0, 1)}, 18),
            Node(pick(["Softmax", "LogSoftmax", "Hardmax"]), [x], {"axis": axes[0]}, pick([11, 13])),
            Node("CumSum", [x, ints(axes[0])], {"exclusive": between(0, 1), "reverse": between(0, 1)}),
            Node(pick(["ArgMax", "ArgMin"]), [np.round(x)], {"axis": axes[0], "select_last_index": between(0, 1)}),
        ]
    )


def integer_arithmetic() -> Node:
    kind = pick([np.int64, np.int32])
    a, b = ints(some(6, -9, 9)).astype(kind), ints([pick([-4, -3, -1, 1, 2, 5]) for _ in range(6)]).astype(kind)
    return pick(
        [
            Node("Div", [a, b], {}),
            Node("Mod", [a, b], {"fmod": between(0, 1)}),
            Node("Cast", [a * 77], {"to": pick([2, 3, 9])}),
            Node("Cast", [floats(5) * 9], {"to": pick([6, 7])}),
            Node("Range", [a[0], a[1], b[0]], {}),
            Node("Clip", [floats(5)], {"min": pick([-0.5, None]), "max": pick([0.5, None])}, 10),
        ]
    )


def gathers() -> Node:
    x = floats(*extents(1))
    axis = between(-x.ndim, x.ndim - 1)
    extent = x.shape[axis]
    tuples = np.stack([np.random.randint(-n, n, 3) for n in x.shape[: between(1, x.ndim)]], -1)
    smaller = np.random.randint(-extent, extent, [between(1, n) for n in x.shape])
    reduction = {"reduction": pick(["add", "mul", "max", "min"])}
    return pick(
        [
            Node("Gather", [x, np.random.randint(-extent, extent, some(between(0, 2), 0, 2))], {"axis": axis}),
            Node("GatherElements", [x, smaller], {"axis": axis}),
            Node("GatherND", [x, tuples], {}),
            Node("ScatterElements", [x, smaller, floats(*smaller.shape)], reduction | {"axis": axis}),
            Node("ScatterND", [x, tuples, floats(3, *x.shape[tuples.shape[1] :])], reduction),
        ]
    )


def fused_activations() -> Node:
    x = floats(2, 3, 4)
    return pick(
        [
            Node("com.microsoft.Gelu", [x], {}),
            Node("com.microsoft.BiasGelu", [x, floats(4)], {}),
            Node("com.microsoft.FastGelu", [x, maybe(floats(4))], {}),
            Node("com.microsoft.QuickGelu", [x], {"alpha": pick([1.0, None])}),
        ]
    )


def fused_norms() -> Node:
    x, skip = floats(2, 3, 4), floats(*pick([(2, 3, 4), (1, 3, 4), (3, 4)]))
    scale, shift, bias = floats(4), floats(4), maybe(floats(4))
    epsilon = {"epsilon": pick([0.5, None])}
    with_sum = ("y", "", "", "sum")
    words, segments, positions = (np.random.randint(0, n, (2, 3)).astype(np.int32) for n in (7, 2, 5))
    tables = [floats(7, 4), floats(5, 4), floats(2, 4)]
    mask = maybe(np.int32([[1, 1, 1], [1, 0, 0]]))
    embedded = [words, segments, *tables, scale, shift, mask, maybe(positions)]
    return pick(
        [
            Node("LayerNormalization", [x, floats(3, 4), maybe(floats(3, 4))], epsilon | {"axis": 1}, 14),
            Node("SimplifiedLayerNormalization", [x, scale], epsilon, 14),
            Node("com.microsoft.SkipLayerNormalization", [x, skip, scale, maybe(shift), bias], epsilon, 14, with_sum),
            Node("com.microsoft.SkipSimplifiedLayerNormalization", [x, skip, scale, bias], epsilon, 14, with_sum),
            Node("com.microsoft.EmbedLayerNormalization", embedded, epsilon, 14, ("y", "lengths", "sum")),
        ]
    )


def fused_attention() -> Node:
    past = pick([0, 2])
    total = past + 3
    attributes = {"num_heads": 2, "unidirectional": between(0, 1), "scale": pick([0.3, None])}
    attributes["mask_filter_value"] = pick([-2.0, None])
    raw = np.random.randint(0, 2, pick([(2, total), (2, 3, total)])).astype(np.int32)
    raw[..., 0] = 1
    mask = pick([None, raw, np.int32([total, 2])])
    extra = maybe(floats(pick([1, 2]), pick([1, 2]), 3, total))
    if between(0, 1):
        inputs = [floats(2, 3, 5), floats(5, 24), floats(24), mask]
        inputs += [floats(2, 2, 2, past, 4)] if past else [None, extra]
        return Node("com.microsoft.Attention", inputs, attributes, 17, ("y", "present")[: 2 if past else 1])
    cache = [floats(2, 2, past, 4), floats(2, 2, past, 4)] if past else []
    inputs = [floats(2, 3, 8), floats(2, 3, 8), floats(2, 3, 8), maybe(floats(24)), mask, extra, *cache]
    return Node("com.microsoft.MultiHeadAttention", inputs, attributes, 17, ("y", "keys", "values")[: 3 if past else 1])


def fused_rotations() -> Node:
    width = pick([0, 4])
    x, pairs = floats(*pick([(2, 3, 16), (2, 2, 3, 8)])), (width or 8) // 2
    positions = pick([ints([between(0, 3)]), np.random.randint(0, 6, (2, 3))])
    attributes = {"interleaved": between(0, 1), "rotary_embedding_dim": width, "num_heads": 2 if width else None}
    return Node("com.microsoft.RotaryEmbedding", [x, positions, floats(6, pairs), floats(6, pairs)], attributes)


def quantised() -> Node:
    def small(kind: type, *shape: int) -> Array:
        """ONNX Runtime saturates a sum of two large products on some processors."""
        return np.random.randint(0, 100, shape).astype(kind)

    def scale(*shape: int) -> Array:
        return np.random.uniform(0.01, 0.05, shape).astype(np.float32)

    kind, columns = pick([np.uint8, np.int8]), pick([(), (4,)])
    a, a_zero = small(np.uint8, *pick([(3,), (2, 3)]), 5), small(np.uint8)
    b, b_zero, b_scale, bias = small(kind, 5, 4), small(kind, *columns), scale(*columns), maybe(floats(4))
    result = [scale(), small(np.uint8)]
    image = [small(np.uint8, 1, 2, 4, 5), small(np.uint8, 3, 2, 2, 2), maybe(a_zero), maybe(small(np.uint8))]
    half, one = np.array(0.5, np.float32), np.array(1, np.float32)  # These make ties.
    pair = [a, half, a_zero, small(np.uint8, 5), half, small(np.uint8), one, small(np.uint8)]
    spread = floats(*extents(1)) * pick([0, 1, 1]) + pick([0, 3, -3])
    return pick(
        [
            Node("DynamicQuantizeLinear", [spread], {}, 21, ("y", "scale", "zero")),
            Node("MatMulInteger", [a, b, maybe(a_zero), maybe(b_zero)], {}),
            Node("ConvInteger", image, {"pads": some(4, 0, 1), "strides": some(2, 1, 2)}),
            Node("QLinearMatMul", [a, scale(), a_zero, b, b_scale, b_zero, *result], {}),
            Node("com.microsoft.MatMulIntegerToFloat", [a, b, scale(), b_scale, a_zero, maybe(b_zero), bias], {}),
            Node("com.microsoft.DynamicQuantizeMatMul", [floats(*a.shape), b, b_scale, maybe(b_zero), bias], {}),
            Node(pick(["com.microsoft.QLinearAdd", "com.microsoft.QLinearMul"]), pair, {}),
        ]
    )


GENERATORS: list[Callable[[], Node]] = [
    slices,
    reshapes,
    splits,
    pads,
    pools,
    convolutions,
    conv_with_summand,
    gemms,
    fused_matmuls,
    resizes,
    reductions,
    integer_arithmetic,
    gathers,
    fused_activations,
    fused_norms,
    fused_attention,
    fused_rotations,
    quantised,
]

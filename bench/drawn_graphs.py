"""Graphs, rules and logs of any length, with the answers that they must get."""

import math
import random
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

WIDTH = 64
# With larger branches, a deep stack of random layers makes all tokens alike, and no run shows a fault in attention.
BRANCH_GAIN = 0.1


@dataclass
class Layer:
    """Of a transformer. Layers differ, so that one proof does not serve for all."""

    heads: int
    hidden: int
    seed: int


def draw_layers(draw: random.Random, count: int) -> list[Layer]:
    return [Layer(draw.choice([2, 4, 8]), 8 * draw.randint(8, 32), draw.getrandbits(32)) for _ in range(count)]


class Transformer:
    """As an exporter writes it, or as an optimiser leaves it. One layer may have its softmax on the wrong axis."""

    def __init__(self, layers: list[Layer], fused: bool, faulty: Layer | None = None) -> None:
        self.fused = fused
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[onnx.TensorProto] = []
        value = "x"
        for layer in layers:
            self.random = np.random.default_rng(layer.seed)
            value = self.norm(self.op("Add", value, self.attention(value, layer.heads, 2 if layer is faulty else 3)))
            hidden = self.gelu(self.linear(value, WIDTH, layer.hidden))
            value = self.norm(self.op("Add", value, self.linear(hidden, layer.hidden, WIDTH, BRANCH_GAIN)))
        self.nodes[-1].output[0] = "y"

    def save(self, path: Path) -> Path:
        x, y = ([helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["B", "S", WIDTH])] for name in "xy")
        graph = helper.make_graph(self.nodes, "transformer", x, y, self.weights)
        onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=9), path)
        return path

    def op(self, kind: str, *operands: Any, **attributes: Any) -> str:
        """An operand that is no name becomes a weight."""
        names = [operand if isinstance(operand, str) else self.weight(operand) for operand in operands]
        name = f"{'fused' if self.fused else 'exported'}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, names, [name], name, **attributes))
        return name

    def weight(self, given: Any) -> str:
        array = np.asarray(given)
        array = array.astype(np.float32) if array.dtype == np.float64 else array
        self.weights.append(numpy_helper.from_array(array, f"weight_{len(self.weights)}"))
        return self.weights[-1].name

    def linear(self, value: str, inputs: int, outputs: int, gain: float = 1) -> str:
        weight = self.random.normal(0, gain * inputs**-0.5, (outputs, inputs))
        product = self.op("MatMul", value, weight.T if self.fused else self.op("Transpose", weight))
        return self.op("Add", product, self.random.normal(0, 0.1 * gain, outputs))

    def attention(self, value: str, heads: int, axis: int) -> str:
        q, k, v = (self.op("Reshape", self.linear(value, WIDTH, WIDTH), [0, 0, heads, WIDTH // heads]) for _ in "qkv")
        q, v = (self.op("Transpose", part, perm=[0, 2, 1, 3]) for part in (q, v))
        for order in [[0, 2, 3, 1]] if self.fused else [[0, 2, 1, 3], [0, 1, 3, 2]]:
            k = self.op("Transpose", k, perm=order)
        scores, root = self.op("MatMul", q, k), math.sqrt(WIDTH // heads)
        scores = self.op("Mul", scores, 1 / root) if self.fused else self.op("Div", scores, root)
        context = self.op("Transpose", self.op("MatMul", self.op("Softmax", scores, axis=axis), v), perm=[0, 2, 1, 3])
        return self.linear(self.op("Reshape", context, [0, 0, WIDTH]), WIDTH, WIDTH, BRANCH_GAIN)

    def gelu(self, value: str) -> str:
        if self.fused:
            return self.op("Gelu", value)
        error = self.op("Erf", self.op("Div", value, math.sqrt(2)))
        return self.op("Mul", self.op("Mul", value, self.op("Add", error, 1.0)), 0.5)

    def norm(self, value: str) -> str:
        scale, shift = self.random.normal(1, 0.02, WIDTH), self.random.normal(0, 0.02, WIDTH)
        if self.fused:
            return self.op("LayerNormalization", value, scale, shift, epsilon=1e-5)
        centred = self.op("Sub", value, self.op("ReduceMean", value, [-1]))
        variance = self.op("ReduceMean", self.op("Pow", centred, 2.0), [-1])
        normal = self.op("Div", centred, self.op("Sqrt", self.op("Add", variance, 1e-5)))
        return self.op("Add", self.op("Mul", normal, scale), shift)


def attention_text(layers: list[Layer], merged: bool) -> str:
    """A .sw graph, whose products have the heads merged into the batch or apart."""
    parameters, lines = [f"x0: f32[B, S, {WIDTH}]"], []
    for n, layer in enumerate(layers):
        heads, depth = layer.heads, WIDTH // layer.heads
        parameters += [f"up{n}: f32[{WIDTH}, {layer.hidden}]", f"down{n}: f32[{layer.hidden}, {WIDTH}]"]
        split = f"transpose(reshape(x{n}, [B, S, {heads}, {depth}]), [0, 2, 1, 3])"
        context = f"softmax(q{n} @ q{n}.mT, axis=-1) @ q{n}"
        if merged:
            split = f"reshape({split}, [B*{heads}, S, {depth}])"
            context = f"reshape({context}, [B, {heads}, S, {depth}])"
        lines += [
            f"q{n} = {split}",
            f"c{n} = reshape(transpose({context}, [0, 2, 1, 3]), [B, S, {WIDTH}])",
            f"x{n + 1} = x{n} + tanh(c{n} @ up{n}) @ down{n}",
        ]
    return "\n".join([f"graph attention({', '.join(parameters)}) {{", *lines, f"return x{len(layers)}", "}\n"])


def draw_rule(draw: random.Random, name: str, holds: bool) -> str:
    """Two transpositions and a reshape, around a sum or a product. Where it does not hold, their order is mistaken."""
    rank = draw.randint(3, 5)
    first, second = (draw.sample(range(rank), rank) for _ in range(2))
    both = [first[axis] for axis in second]
    sizes = ["ABCDE"[axis] for axis in both]
    if not holds:
        both[-2:] = both[-1], both[-2]
    flat = f"[{'*'.join(sizes[:-1])}, {sizes[-1]}]"
    before = f"reshape(transpose(transpose(x, {first}), {second}), {flat})"
    after = f"reshape(transpose(x, {both}), [{', '.join(sizes)}])"
    left, right = draw.choice(
        [
            (f"{before} @ w", f"reshape({after} @ w, [-1, N])"),
            (f"sum({before} * 2, axis=1)", f"2 * ravel(sum({after}, axis=-1))"),
            (f"({before} @ w).T", f"w.T @ reshape({after}, {flat}).T"),
        ]
    )
    return f"rule {name}(x: f32[{', '.join('ABCDE'[:rank])}], w: f32[{sizes[-1]}, N]) {{\n  {left} => {right}\n}}\n"


def migraphx_dump(layers: list[Layer], simplified: int) -> str:
    """The first `simplified` layers have lost the reshapes that merge their batch axes."""
    lines = ['module: "main"']

    def add(call: str, *shape: int) -> str:
        strides = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
        name = call.removeprefix("@param:") if call.startswith("@param") else f"@{len(lines) - 1}"
        lines.append(f"{name} = {call} -> float_type, {braces(shape)}, {braces(strides)}")
        return name

    def braces(numbers: Any) -> str:
        return "{" + ", ".join(map(str, numbers)) + "}"

    def reshape(value: str, *shape: int) -> str:
        return add(f"reshape[dims={braces(shape)}]({value})", *shape)

    value = add("@param:x", 2, 128, WIDTH)
    for number, layer in enumerate(layers):
        rows = 128 // layer.heads
        batch = (2, layer.heads) if number < simplified else (2 * layer.heads,)
        weights = add(f"@param:scores{number}", 2, layer.heads, rows, rows)
        weights = weights if number < simplified else reshape(weights, *batch, rows, rows)
        weights = add(f"softmax[axis={len(batch) + 1}]({weights})", *batch, rows, rows)
        product = add(f"dot({weights},{reshape(value, *batch, rows, WIDTH)})", *batch, rows, WIDTH)
        active = add(f"tanh({reshape(product, 2, 128, WIDTH)})", 2, 128, WIDTH)
        value = add(f"add({value},{active})", 2, 128, WIDTH)
    return "\n".join([*lines, f"@{len(lines) - 1} = @return({value})\n"])


def migraphx_log(layers: list[Layer], passes: int) -> str:
    dumps = [migraphx_dump(layers, math.ceil(len(layers) * done / passes)) for done in range(passes + 1)]
    return "\nPass: simplify_reshapes\n".join(dumps)

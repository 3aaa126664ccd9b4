"""What bench/interfaces.py times: each feature on drawn inputs, small or ten times the usual size."""

import math
import random
import string
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import drawn_graphs as graphs
import numpy as np

import stridewise as sw


@dataclass
class Case:
    """One question, for each interface that has it. `cpp` and `c` name calls of bench/calls.cpp."""

    feature: str
    size: str
    request: dict[str, Any]
    is_right: Callable[[Any], bool]
    cpp: str
    command: Sequence[object] = ()
    python: Callable[[], object] | None = None
    c: str | None = None


@dataclass
class Inputs:
    draw: random.Random
    large: bool
    folder: Path

    def write(self, name: str, text: str) -> Path:
        (self.folder / name).write_text(text)
        return self.folder / name

    def layers(self) -> tuple[list[graphs.Layer], str]:
        return graphs.draw_layers(self.draw, 120 if self.large else 1), "120 layers" if self.large else "1 layer"


def listed(items: Sequence[object]) -> str:
    return ",".join(map(str, items))


def layout_text(layout: dict[str, Any]) -> str:
    return f"[{listed(layout['shape'])}]:[{listed(layout['strides'])}]"


def stored(sizes: Sequence[Any], order: Sequence[int]) -> dict[str, Any]:
    """Dense, with its axes in memory in that order. A size is an integer or a name."""
    inner = [[sizes[later] for later in order[order.index(axis) + 1 :]] for axis in range(len(sizes))]
    strides = ["*".join(map(str, own)) if str in map(type, own) else math.prod(own) for own in inner]
    return {"shape": list(sizes), "strides": strides}


def shuffled(draw: random.Random, sizes: Sequence[Any]) -> dict[str, Any]:
    return stored(sizes, draw.sample(range(len(sizes)), len(sizes)))


def is_proved(report: Any) -> bool:
    return bool(report["verdict"] == "proved")


def layouts(inputs: Inputs) -> Iterator[Case]:
    """Pairs of neighbouring axes are merged. Of the symbolic ones, a few have another pair between them in memory."""
    draw, rank = inputs.draw, 40 if inputs.large else 4
    order = [2 * pair + half for pair in draw.sample(range(rank // 2), rank // 2) for half in (0, 1)]

    def asked(layout: dict[str, Any], to: list[Any]) -> tuple[dict[str, Any], list[str]]:
        flags = ["--shape", listed(layout["shape"]), "--strides", listed(layout["strides"]), "--to", listed(to)]
        return {"op": "reshape", "layout": layout, "to": to}, ["view", *flags]

    def strides_of(answer: Any) -> list[int]:
        if isinstance(answer, dict):
            return list(answer["cases"][0]["layout"]["strides"])
        return list(getattr(answer, "strides", answer))

    sizes = [draw.choice([2, 2, 3]) for _ in range(rank)]
    fixed = stored(sizes, order)
    to = tuple(a * b for a, b in zip(sizes[::2], sizes[1::2], strict=True))
    request, command = asked(fixed, list(to))
    prebuilt = sw.Layout(**fixed)
    yield Case(
        "Constant reshape",
        f"rank {rank}",
        request,
        lambda answer: strides_of(answer) == fixed["strides"][1::2],
        "reshape",
        command,
        lambda: prebuilt.reshape(to),
        "stridewise_reshape",
    )

    for place in draw.sample(range(1, rank - 1, 2), rank // 4):
        order[place : place + 2] = order[place + 1], order[place]
    names = [f"N{axis}" for axis in range(rank)]
    layout, merged = stored(names, order), [f"{a}*{b}" for a, b in zip(names[::2], names[1::2], strict=True)]
    samples = [[2 if draw.random() < share / 200 else 1 for _ in names] for share in range(200)]

    def is_exact(answer: Any) -> bool:
        def merges(sizes: list[int]) -> bool:
            strides = stored(sizes, order)["strides"]
            return all(1 in sizes[n : n + 2] or strides[n] == sizes[n + 1] * strides[n + 1] for n in range(0, rank, 2))

        return all(eval(answer["condition"], dict(zip(names, at, strict=True))) == merges(at) for at in samples)

    request, command = asked(layout, merged)
    yield Case(
        "Symbolic reshape",
        f"{rank} symbols",
        request,
        is_exact,
        "ask_reshape",
        command,
        lambda: sw.ask("reshape", layout=layout, to=merged),
        "stridewise_answer",
    )


def comparison(feature: str, size: str, before: Path, after: Path, verdict: str) -> Case:
    return Case(
        feature,
        size,
        {"before": before, "after": after},
        lambda report: report["verdict"] == verdict,
        "verify",
        ["verify", before, after],
        lambda: sw.verify(before, after),
    )


def texts(inputs: Inputs) -> Iterator[Case]:
    layers, size = inputs.layers()
    before, after = (inputs.write(f"{merged}.sw", graphs.attention_text(layers, merged)) for merged in (True, False))
    yield comparison("`verify`, .sw", size, before, after, "proved")

    holds = [number % 10 != 2 for number in range(300 if inputs.large else 3)]
    rules = inputs.write("rules.sw", "".join(graphs.draw_rule(inputs.draw, f"r{n}", ok) for n, ok in enumerate(holds)))
    yield Case(
        "`prove`",
        f"{len(holds)} rules, {holds.count(False)} wrong",
        {"files": [rules]},
        lambda reports: [report["verdict"] for report in reports] == ["proved" if ok else "refuted" for ok in holds],
        "prove",
        ["prove", rules],
        lambda: sw.prove(rules),
    )

    passes = 10 if inputs.large else 1
    log = inputs.write("compile.log", graphs.migraphx_log(layers, passes))
    yield Case(
        "`trace`",
        f"{size}, {passes + 1} dumps",
        {"log": log},
        lambda report: sum(map(is_proved, report["steps"])) == passes,
        "trace",
        ["trace", log],
        lambda: sw.trace(log),
    )


def models(inputs: Inputs) -> Iterator[Case]:
    layers, size = inputs.layers()
    exported = graphs.Transformer(layers, fused=False)
    model, output = exported.save(inputs.folder / "exported.onnx"), inputs.folder / "optimized.onnx"
    fused = graphs.Transformer(layers, fused=True).save(inputs.folder / "fused.onnx")
    faulty = graphs.Transformer(layers, True, inputs.draw.choice(layers)).save(inputs.folder / "faulty.onnx")
    yield comparison("`verify`, ONNX", size, model, fused, "proved")
    yield comparison("`verify`, ONNX, refuted", size, model, faulty, "refuted")
    yield Case(
        "`inspect`",
        size,
        {"model": model},
        lambda report: report["outputs"][0]["shape"] == ["B", "S", graphs.WIDTH],
        "inspect",
        ["inspect", model],
    )
    yield Case(
        "`optimize`",
        size,
        {"input": model, "output": output},
        lambda report: report["written"] and report["nodes"]["after"] < len(exported.nodes),
        "optimize",
        ["optimize", model, "-o", output],
        lambda: sw.optimize(model, output),
    )
    yield Case(
        "`lower`, a model",
        size,
        {"model": fused, "sizes": ["B=2", "S=128"]},
        lambda report: sum(map(is_proved, report["contractions"])) == 8 * len(layers),
        "lower_model",
        ["lower", fused, "--size", "B=2", "--size", "S=128"],
    )


def campaigns(inputs: Inputs) -> Iterator[Case]:
    steps, seed, out = 60 if inputs.large else 6, inputs.draw.getrandbits(30), inputs.folder / "findings"
    yield Case(
        "`fuzz`, our passes",
        f"100 graphs of {steps} steps",
        {"graphs": 100, "steps": steps, "seed": seed, "out": out},
        lambda report: report["graphs"] == 100 and not report["faults"],
        "fuzz",
        ["fuzz", "--graphs", 100, "--steps", steps, "--seed", seed, "--out", out],
        lambda: sw.fuzz(graphs=100, steps=steps, seed=seed, out=out),
    )


def plan_case(feature: str, size: str, terms: list[str], sizes: dict[str, Any], draw: random.Random) -> Case:
    """The last term is the result's."""
    equation = f"{listed(terms[:-1])}->{terms[-1]}"
    operands = [shuffled(draw, [sizes[index] for index in term]) for term in terms[:-1]]
    return Case(
        feature,
        size,
        {"op": "plan", "einsum": equation, "operands": operands, "target": "cublas"},
        is_proved,
        "plan",
        ["lower", *map(layout_text, operands), "--einsum", equation],
        lambda: sw.plan(equation, *operands),
        "stridewise_answer",
    )


def plans(inputs: Inputs) -> Iterator[Case]:
    draw, count = inputs.draw, 10 if inputs.large else 1
    letters = string.ascii_letters[: 4 * count]
    batch, rows, columns, summed = (letters[role::4] for role in range(4))
    terms = [batch + rows + summed, batch + summed + columns, batch + rows + columns]
    sizes: dict[str, Any] = {index: 2 if inputs.large else 8 * draw.randint(1, 64) for index in letters}
    yield plan_case("`lower`", f"{len(letters)} indices", terms, sizes, draw)
    sizes |= {index: f"N{index}" for index in letters[: 12 if inputs.large else 4]}
    yield plan_case("`lower`, symbolic", f"{len(letters)} indices, {min(12, len(letters))} symbols", terms, sizes, draw)
    chain = string.ascii_letters[: 3 * count + 1]
    terms = [chain[place : place + 2] for place in range(3 * count)] + [chain[0] + chain[-1]]
    yield plan_case("`lower`, a chain", f"{3 * count} operands", terms, {i: draw.randint(8, 512) for i in chain}, draw)

    axes = [draw.choice([2, 2, 3]) for _ in range(2 * count)]
    m, n, k = (draw.randint(2, 16) for _ in range(3))
    a, b, c = (stored([*axes, *sides], range(len(axes) + 2)) for sides in ((m, k), (k, n), (m, n)))
    call = {"m": m, "n": n, "k": k, "batch": math.prod(axes), "lda": k, "ldb": n, "ldc": n}
    call |= {"stride_a": m * k, "stride_b": k * n, "stride_c": m * n}
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in call.items()]
    yield Case(
        "`check-gemm`",
        f"{len(axes)} batch axes",
        {"op": "check_gemm", "a": a, "b": b, "c": c, "call": call},
        is_proved,
        "check_gemm",
        ["check-gemm", *map(layout_text, (a, b, c)), *flags],
        lambda: sw.ask("check_gemm", a=a, b=b, c=c, call=call),
        "stridewise_answer",
    )


def runs(inputs: Inputs) -> Iterator[Case]:
    draw, equation = inputs.draw, "hqd,hkd->hqk"
    heads, rows, depth = (draw.randint(4, 8) * scale for scale in ((1, 80, 16) if inputs.large else (1, 1, 1)))
    shape = [heads, rows, depth]
    operands, size = [shuffled(draw, shape) for _ in "qk"], f"two of {heads} x {rows} x {depth}"
    request = {"einsum": equation, "operands": operands}
    command = ["run", *map(layout_text, operands), "--einsum", equation]
    yield Case("`run`, with its check", size, request, lambda report: report["agrees"], "run", command)

    values = np.random.default_rng(draw.getrandbits(32)).integers(-2, 3, (2, math.prod(shape))).astype(np.float32)
    q, k = (
        np.lib.stride_tricks.as_strided(memory, shape, [4 * stride for stride in layout["strides"]])
        for memory, layout in zip(values, operands, strict=True)
    )
    expected = (q @ k.swapaxes(1, 2)).ravel()
    yield Case(
        "`einsum`, planned",
        size,
        request | {"values": values.tolist()},
        lambda result: np.array_equal(np.ravel(result), expected),
        "einsum",
        python=lambda: sw.einsum(equation, q, k),
    )


FAMILIES = [layouts, texts, models, campaigns, plans, runs]

"""The cases of the einsum benchmarks: each has a name, a suite and a `plan` request."""

import json
import math
import random
import statistics
from pathlib import Path
from typing import Any

Json = dict[str, Any]

SIZES = [3, 8, 12, 14, 16, 24, 32, 40, 48, 49, 64, 77, 96, 128, 200, 256, 512]


def dense(shape: list[int]) -> Json:
    return {"shape": shape, "strides": [math.prod(shape[axis + 1 :]) for axis in range(len(shape))], "offset": 0}


def drawn_cases(seed: int, count: int, least: float, most: float, most_products: float) -> list[Json]:
    """Dense tensors of 3 to 5 axes in random orders, whose largest has from `least` to `most` elements."""
    draw = random.Random(seed)
    cases: list[Json] = []
    while len(cases) < count:
        roles = ["ac", "bc", "ab", *draw.choices(["ac", "bc", "ab", "abc"], k=draw.randint(1, 3))]
        sizes = {letter: draw.choice(SIZES) for letter in "ijklmn"}
        terms = [[letter for letter, role in zip(sizes, roles, strict=False) if operand in role] for operand in "abc"]
        for term in terms:
            draw.shuffle(term)
        shapes = [[sizes[letter] for letter in term] for term in terms]
        products = math.prod(list(sizes.values())[: len(roles)])
        if least <= max(map(math.prod, shapes)) <= most and products <= most_products:
            equation = "{},{}->{}".format(*map("".join, terms))
            request = {
                "einsum": equation,
                "operands": [dense(shape) for shape in shapes[:2]],
                "output": dense(shapes[2]),
            }
            cases.append({"name": equation, "suite": "drawn", "request": request})
    return cases


def elements(layout: Json) -> int:
    strides: list[int] = layout.get("strides") or layout["shape"]
    return math.prod(size for size, stride in zip(layout["shape"], strides, strict=True) if stride)


def flops(request: Json) -> int:
    sizes: dict[str, int] = {}
    for term, layout in zip(request["einsum"].split("->")[0].split(","), request["operands"], strict=True):
        sizes.update(zip(term, layout["shape"], strict=True))
    return 2 * math.prod(sizes.values())


def span(layout: Json) -> int:
    """The elements of storage that a layout without negative strides needs."""
    return int(
        layout["offset"] + 1 + sum((n - 1) * step for n, step in zip(layout["shape"], layout["strides"], strict=True))
    )


def read_cases(file: Path | None) -> list[Json]:
    return [json.loads(line) for line in file.read_text("utf-8-sig").splitlines() if line.strip()] if file else []


def print_suites(cases: list[Json], columns: list[str]) -> None:
    print("time over ours: geometric mean (least)")
    for suite in dict.fromkeys(case["suite"] for case in cases):
        members = [case for case in cases if case["suite"] == suite]
        ratios = {column: [case[column] / case["ours"] for case in members] for column in columns}
        cells = (f"{column} {statistics.geometric_mean(each):.2f} ({min(each):.2f})" for column, each in ratios.items())
        print(f"  {suite}, {len(members)} cases: " + ", ".join(cells))


def print_ratio(cases: list[Json], peer: str) -> None:
    print(json.dumps({"ratio": round(statistics.geometric_mean(case[peer] / case["ours"] for case in cases), 3)}))

"""Times contractions on a GPU: Stridewise beside torch.einsum, torch.compile and JAX.

Every side reads the same strided views and writes a dense result. Runs rotate among copies of the operands that
together outgrow the cache. Ours and PyTorch's are replayed from a CUDA graph between device events, so the host's time
is left out. JAX's are one jitted function of all the runs, which is queued several times and timed by the
host's clock.
"""

import argparse
import json
import math
import multiprocessing
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path
from typing import Any

import torch
from einsum_cases import Json, dense, drawn_cases, elements, flops, print_ratio, print_suites, read_cases, span

Run = Callable[..., Any]

# As in gpu/measure.cpp.
ROTATED_BYTES = 256 << 20
MOST_COPIES = 32
LEAST_RUNS = 8
REPLAYS = 5
DTYPES = {"bf16": torch.bfloat16, "f16": torch.float16, "f32": torch.float32}
PEERS = ["torch", "compile", "jax"]


def touched_bytes(request: Json) -> int:
    return int(DTYPES[request["dtype"]].itemsize) * sum(map(elements, [*request["operands"], request["output"]]))


def copies_of(request: Json) -> int:
    return min(max(math.ceil(ROTATED_BYTES / touched_bytes(request)), 2), MOST_COPIES)


def runs_over(copies: int) -> int:
    return math.ceil(LEAST_RUNS / copies) * copies


def torch_view(layout: Json, dtype: str) -> Any:
    storage = torch.empty(span(layout), dtype=DTYPES[dtype], device="cuda").uniform_(-1, 1)
    return storage.as_strided(layout["shape"], layout["strides"], layout["offset"])


def torch_operands(request: Json) -> list[Any]:
    return [torch_view(layout, request["dtype"]) for layout in request["operands"]]


def time_torch(run: Run, copies: list[list[Any]]) -> float:
    runs = runs_over(len(copies))
    for operands in copies:
        run(*operands)
    graph = torch.cuda.CUDAGraph()
    results: list[Any] = [None] * len(copies)
    with torch.cuda.graph(graph):
        for turn in range(runs):
            results[turn % len(copies)] = run(*copies[turn % len(copies)])
    events = [torch.cuda.Event(enable_timing=True) for _ in range(REPLAYS + 1)]
    for event in events:
        graph.replay()
        event.record()
    torch.cuda.synchronize()
    return float(statistics.median(start.elapsed_time(end) for start, end in pairwise(events))) * 1e-3 / runs


def torch_einsum(request: Json, compiled: bool) -> Run:
    equation = request["einsum"]

    def run(a: Any, b: Any) -> Any:
        return torch.einsum(equation, a, b).contiguous()

    torch.compiler.reset()
    chosen: Run = torch.compile(run, dynamic=False) if compiled else run
    return chosen


def fill_compile_cache(request: Json) -> None:
    torch_einsum(request, compiled=True)(*torch_operands(request))


def time_torch_einsum(requests: list[Json], compiled: bool) -> list[float]:
    if compiled:
        with multiprocessing.get_context("spawn").Pool(min(12, multiprocessing.cpu_count())) as pool:
            pool.map(fill_compile_cache, requests, chunksize=1)
    return [
        time_torch(
            torch_einsum(request, compiled),
            [torch_operands(request) for _ in range(copies_of(request))],
        )
        for request in requests
    ]


class JaxView:
    """JAX has no strides, so a view is a slice, a transpose and a broadcast of a dense array, inside the jit."""

    def __init__(self, layout: Json) -> None:
        self.shape, strides = layout["shape"], layout["strides"]
        moving = [axis for axis, size in enumerate(self.shape) if size > 1 and strides[axis]]
        self.order = sorted(moving, key=lambda axis: -strides[axis])
        self.slices = []
        self.stored = []
        rest, outer = layout["offset"], 0
        for axis in self.order:
            start, rest = divmod(rest, strides[axis])
            self.slices.append(slice(start, start + self.shape[axis]))
            self.stored.append(outer // strides[axis] if outer else start + self.shape[axis])
            outer = strides[axis]

    def __call__(self, stored: Any) -> Any:
        import jax

        ordered = stored[tuple(self.slices)].transpose([self.order.index(axis) for axis in sorted(self.order)])
        return jax.lax.broadcast_in_dim(ordered, self.shape, sorted(self.order))


def time_jax(requests: list[Json]) -> list[float]:
    import jax

    def compile_one(request: Json) -> Any:
        a, b = map(JaxView, request["operands"])
        precision = "highest" if request["dtype"] == "f32" else None
        dtype = jax.numpy.dtype(str(DTYPES[request["dtype"]]).removeprefix("torch."))

        def run_all(pairs: list[Any]) -> list[Any]:
            return [jax.numpy.einsum(request["einsum"], a(x), b(y), precision=precision) for x, y in pairs]

        pair = [jax.ShapeDtypeStruct(view.stored, dtype) for view in (a, b)]
        return jax.jit(run_all).lower([pair] * runs_over(copies_of(request))).compile()

    def time_one(request: Json, run_all: Any) -> float:
        queued = 8
        stored = [dense(JaxView(layout).stored) for layout in request["operands"]]
        copies = [
            [jax.numpy.from_dlpack(torch_view(layout, request["dtype"])) for layout in stored]
            for _ in range(copies_of(request))
        ]
        pairs = copies * (runs_over(len(copies)) // len(copies))
        torch.cuda.synchronize()
        times = []
        for _ in range(REPLAYS):
            start = time.perf_counter()
            for _ in range(queued):
                results = run_all(pairs)
            jax.block_until_ready(results)
            times.append((time.perf_counter() - start) / (queued * len(pairs)))
        return statistics.median(times)

    with ThreadPoolExecutor(8) as pool:
        compiled = list(pool.map(compile_one, requests))
    return list(map(time_one, requests, compiled))


def ceilings(dtype: str) -> tuple[float, float]:
    """Bytes a second of a streaming kernel, read and written, and operations a second of a large matmul."""
    size, side = 1 << 28, 8192
    copy = time_torch(torch.neg, [[torch_view(dense([size]), "bf16")] for _ in range(2)])
    product = time_torch(torch.matmul, [[torch_view(dense([side, side]), dtype) for _ in range(2)] for _ in range(2)])
    return 4 * size / copy, 2 * side**3 / product


def time_ours(program: Path, requests: list[Json], *flags: str) -> list[Json]:
    lines = "".join(json.dumps({"target": "cublas", **request, "prefer": "time"}) + "\n" for request in requests)
    done = subprocess.run([program, *flags], input=lines, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode:
        sys.exit(done.returncode)
    return [json.loads(line) for line in done.stdout.splitlines()]


def compare_batches(program: Path) -> None:
    """The same matrices as one strided batch, and, with a gap that keeps two batch axes apart, as a pointer array."""
    sizes = [(32, 2048, 64, 2048), (64, 2048, 2048, 128), (768, 128, 128, 64), (512, 8, 2048, 128), (32768, 32, 32, 32)]
    requests = []
    for batch, m, n, k in sizes:
        for gap in (0, 64):
            a = dense([16, batch // 16, m, k])
            a["strides"][0] += gap
            operands = [a, dense([16, batch // 16, k, n])]
            requests.append({"einsum": "ghmk,ghkn->ghmn", "operands": operands, "dtype": "bf16", "library_only": True})
    timed = [ours["variants"][0] for ours in time_ours(program, requests)]
    for size, *pair in zip(sizes, timed[::2], timed[1::2], strict=True):
        print(
            f"batch, m, n, k = {size}: "
            + ", ".join(f"{one['plan']['summary']} {1e6 * one['seconds']:.1f} us" for one in pair)
        )


def time_programs(program: Path, requests: list[Json]) -> list[float]:
    timed = time_ours(program, requests, "--programs")
    for request, ours in zip(requests, timed, strict=True):
        if not ours["agrees"]:
            sys.exit(f"{json.dumps(request)} is wrong: {ours['comparison']}")
    return [ours["seconds"] for ours in timed]


def print_times(name: str, times: dict[str, float]) -> None:
    print(f"{name}: " + ", ".join(f"{side} {1e6 * seconds:.1f} us" for side, seconds in times.items()))


def compare_fusions(program: Path) -> None:
    for m, terms, middle, n in [(81920, 576, 48, 256), (81920, 64, 64, 64), (16384, 256, 1024, 256)]:
        request = {"operands": [dense([m, terms]), dense([terms, middle]), dense([middle, n])], "dtype": "f16"}
        times = time_programs(program, [{**request, "fuse": True}, {**request, "library_only": True}])
        print_times(
            f"[{m}, {terms}] @ [{terms}, {middle}] @ [{middle}, {n}]",
            dict(zip(["fused", "two cuBLAS calls"], times, strict=True)),
        )
    layer = {"operands": [dense([8192, 1024]), dense([1024, 4096])], "bias": dense([4096]), "activation": "gelu_tanh"}
    targets = {"in cuBLASLt": "cublaslt", "after cuBLAS": "cublas"}
    requests = [{**layer, "dtype": "bf16", "target": target, "library_only": True} for target in targets.values()]
    print_times(
        "8192 x 4096 x 1024 with a bias and GELU", dict(zip(targets, time_programs(program, requests), strict=True))
    )


def time_cudnn(request: Json) -> float:
    """Its tensors are NHWC, seen by PyTorch as NCHW."""
    n, height, width, channels = request["output"]["shape"]
    geometry = {"stride": request["stride"], "padding": request["padding"]}

    def run(data: Any, weights: Any) -> Any:
        if request["conv"] == "forward":
            return torch.nn.functional.conv2d(data, weights, **geometry)
        return torch.nn.grad.conv2d_input((n, channels, height, width), weights, data, **geometry)

    torch.backends.cudnn.benchmark = True
    return time_torch(
        run, [[view.permute(0, 3, 1, 2) for view in torch_operands(request)] for _ in range(copies_of(request))]
    )


def convolution(direction: str, side: int, channels: int, stride: int) -> Json:
    """3 x 3 taps with padding 1, on 64 images."""
    images, outputs = (dense([64, size, size, channels]) for size in (side, (side - 1) // stride + 1))
    data, output = (images, outputs) if direction == "forward" else (outputs, images)
    geometry = {"conv": direction, "stride": stride, "padding": 1, "channels_last": True}
    return {**geometry, "operands": [data, dense([channels, 3, 3, channels])], "output": output, "dtype": "bf16"}


def compare_convolutions(program: Path) -> None:
    for direction in ("forward", "backward-data"):
        for side, channels, stride in [(56, 64, 1), (56, 128, 2), (14, 256, 1)]:
            request = convolution(direction, side, channels, stride)
            times = {"ours": time_programs(program, [request])[0], "cuDNN": time_cudnn(request)}
            print_times(f"{direction} convolution, {side} x {side} x {channels}, stride {stride}", times)


def report(cases: list[Json], peers: list[str], bandwidth: float, rate: float) -> None:
    ceiling = f"copy {bandwidth / 1e12:.2f} TB/s, matmul {rate / 1e12:.0f} TFLOP/s"
    print(f"{torch.cuda.get_device_name()}: {ceiling}; times in us")
    print(f"{'case':44}{'roofline':>9}{'ours':>9}" + "".join(f"{peer:>9}" for peer in peers) + "  plan")
    for case in cases:
        case["roofline"] = max(touched_bytes(case["request"]) / bandwidth, flops(case["request"]) / rate)
        case["ours"] = case["variants"][0]["seconds"]
        case["best peer"] = min(case[peer] for peer in peers)
        times = "".join(f"{1e6 * case[column]:9.1f}" for column in ["roofline", "ours", *peers])
        print(f"{case['name'][:43]:44}{times}  {case['variants'][0]['plan']['summary']}")
    print_suites(cases, [*peers, "best peer", "roofline"])
    copies = [copy for case in cases for copy in case["variants"][0]["copies"] if copy and copy["bytes"] >= 32 << 20]
    if shares := [2 * copy["bytes"] / copy["seconds"] / bandwidth for copy in copies]:
        spread = f"median {statistics.median(shares):.0%}, least {min(shares):.0%}"
        print(f"{len(shares)} permuting copies of 32 MiB or more, against the copy rate: {spread}")
    print_ratio(cases, peers[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, required=True, help="bench-einsum-gpu")
    parser.add_argument("--cases", type=Path, help="JSON lines with a name, a suite and a plan request")
    parser.add_argument("--seed", type=int, default=1, help="of the drawn cases")
    parser.add_argument("--drawn", type=int, default=12, help="how many cases to draw")
    parser.add_argument("--dtype", choices=DTYPES, default="bf16")
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=PEERS)
    parser.add_argument("--quick", action="store_true", help="every fourth case, beside torch.einsum alone")
    parser.add_argument("--all", action="store_true", help="also time the plans and tiles that the model passed over")
    parser.add_argument(
        "--pointer-arrays", action="store_true", help="time pointer arrays beside strided batches first"
    )
    parser.add_argument(
        "--operations", action="store_true", help="time fused matmuls, epilogues and convolutions first"
    )
    parser.add_argument("--save", type=Path, help="write every measurement here, as JSON")
    options = parser.parse_args()
    if options.pointer_arrays:
        compare_batches(options.program)
    if options.operations:
        compare_fusions(options.program)
        compare_convolutions(options.program)

    drawn = drawn_cases(options.seed, options.drawn, least=16e6, most=128e6, most_products=2e11)
    cases = (read_cases(options.cases) + drawn)[:: 4 if options.quick else 1]
    peers = PEERS[:1] if options.quick else options.peers
    requests = [case["request"] for case in cases]
    for request in requests:
        request.update(dtype=options.dtype, target="cublas")
    for case, ours in zip(cases, time_ours(options.program, requests, *["--all"] * options.all), strict=True):
        case.update(ours)
        if not case["agrees"]:
            sys.exit(f"{case['name']} is wrong: {case['comparison']}")
    for peer in peers:
        times = time_jax(requests) if peer == "jax" else time_torch_einsum(requests, compiled=peer == "compile")
        for case, seconds in zip(cases, times, strict=True):
            case[peer] = seconds
        if options.save:
            options.save.write_text(json.dumps(cases))
    report(cases, peers, *ceilings(options.dtype))


if __name__ == "__main__":
    main()

"""Streams requests through `stridewise oracle`, and fails if its memory grows.

No two requests use the same symbols, so a table of names or a cache would show.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import threading
from collections import Counter
from pathlib import Path
from typing import IO

ALLOWED_GROWTH = 1.1


def request(number: int, rng: random.Random) -> str:
    a, b, c = (f"{letter}{number}" for letter in "ABC")
    m, n, k = (rng.randint(1, 9) for _ in range(3))
    constant = {"shape": [m, n, k], "strides": [rng.randint(-40, 40) for _ in range(3)]}
    symbolic = {"shape": [a, b, c], "strides": [c, f"{a}*{c}", 1]}
    if number % 1000 == 0:  # This one needs Z3.
        return json.dumps({"op": "holds", "condition": f"2*{a} > 3*{b} + {number} > 5*{c} > 7*D > 2*{a}"})
    if number % 50_000 == 1:
        return "x" * 3_000_000
    good = json.dumps(
        rng.choice(
            [
                {"op": "reshape", "layout": constant, "to": [m * n, k]},
                {"op": "overlap", "layout": constant},
                {"op": "compose", "outer": constant, "inner": {"shape": [n, m], "strides": [k, n * k]}},
                {"op": "collapse", "layout": symbolic, "axes": [0, 1]},
                {"op": "reshape", "layout": symbolic, "to": [a, b, k, -1], "assume": [f"{c} % {k} == 0"]},
            ]
        )
    )
    if rng.random() < 0.1:
        return rng.choice([good[: rng.randrange(1, len(good))], good.replace("shape", "size"), "[" * 100])
    return good


def feed(pipe: IO[str], count: int, seed: int) -> None:
    rng = random.Random(seed)
    pipe.writelines(request(number, rng) + "\n" for number in range(count))
    pipe.flush()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", required=True)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--quick", action="store_true")
    options = parser.parse_args()
    count = 100_000 if options.quick else 1_000_000

    outcomes: Counter[str] = Counter()
    resident: list[int] = []
    print(f"{'requests':>10}{'resident KiB':>14}")
    with subprocess.Popen([options.program, "oracle"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as run:
        assert run.stdin and run.stdout
        threading.Thread(target=feed, args=(run.stdin, count, options.seed), daemon=True).start()
        for answered in range(1, count + 1):
            outcomes[json.loads(run.stdout.readline()).get("verdict", "error")] += 1
            if answered % (count // 10) == 0:
                pages = int(Path(f"/proc/{run.pid}/statm").read_text().split()[1])
                resident.append(pages * os.sysconf("SC_PAGE_SIZE") // 1024)
                print(f"{answered:>10}{resident[-1]:>14}", flush=True)
    seconds = os.times().children_user + os.times().children_system
    print(f"{dict(outcomes)}, {seconds / count * 1e6:.1f} us of CPU a request")
    print(json.dumps({"growth": round(max(resident) / resident[0], 3)}))
    return 0 if max(resident) <= ALLOWED_GROWTH * resident[0] else 1


if __name__ == "__main__":
    sys.exit(main())

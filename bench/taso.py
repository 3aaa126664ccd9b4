"""Proves each distinct equation of a TASO rule file that uses no convolution, pooling or split.

The file gives no shapes. An equation is proved at the most general ones that make both of its sides well formed. Then
each direction is proved as a rewrite, at the most general shapes of the side that it starts from.
"""

import argparse
import re
import statistics
import sys
import tempfile
from collections import Counter, deque
from dataclasses import dataclass
from pathlib import Path

from proving import Report, prove

# Equations follow each other with nothing between them, so a name ends where the next can begin.
TOKEN = re.compile(r"input_\d+|I(?:matmul|ewmul|conv)|[A-Za-z]\w*|\d+|==|\S")
LEFT_OUT = re.compile(r"conv|pool|split|enlarge")
FORMS = {
    "ewadd": "({} + {})",
    "ewmul": "({} * {})",
    "smul": "({} * {})",
    "matmul": "({} @ {})",
    "transpose": "transpose({})",
    "relu": "relu({})",
    "concat": "concatenate([{1}, {2}], axis={0})",
}


@dataclass(frozen=True)
class Term:
    head: str
    operands: tuple["Term", ...] = ()

    def __str__(self) -> str:
        return f"{self.head}({', '.join(map(str, self.operands))})" if self.operands else self.head

    def parts(self) -> list["Term"]:
        return [self, *(part for operand in self.operands for part in operand.parts())]


Equation = tuple[Term, Term]
Extent = Counter[str]  # A sum of sizes.
Shape = list[Extent]


def take(tokens: deque[str], expected: str) -> str:
    token = tokens.popleft() if tokens else "the end"
    if not re.fullmatch(expected, token):
        raise ValueError(f"did not expect {token} before '{''.join(list(tokens)[:12])}'")
    return token


def read_term(tokens: deque[str]) -> Term:
    head = take(tokens, r"\w+")
    operands: list[Term] = []
    if tokens and tokens[0] == "(":
        while take(tokens, "[,)]" if operands else "[(]") != ")":
            operands.append(read_term(tokens))
    return Term(head, tuple(operands))


def read_equations(text: str) -> list[Equation]:
    tokens = deque(TOKEN.findall(text))
    equations = []
    while tokens:
        left = read_term(tokens)
        take(tokens, "==")
        equations.append((left, read_term(tokens)))
    return equations


class Shapes:
    """Infers the shapes in one equation by unification.

    Every op keeps the rank. With a product or a transpose it is 2. Otherwise it is any rank that has the concatenated
    axes, and the axes behind those are one group that all tensors share.
    """

    def __init__(self, equation: Equation) -> None:
        parts = [part for side in equation for part in side.parts()]
        matrices = any(part.head in ("matmul", "transpose", "Imatmul") for part in parts)
        axes = [int(part.operands[0].head) for part in parts if part.head == "concat" and part.operands]
        self.rank = 2 if matrices else max(axes, default=-1) + 1
        if any(axis >= self.rank for axis in axes):
            raise ValueError("a matrix has two axes")
        self.group = [] if matrices else ["...P"]
        self.inputs: dict[str, Shape | None] = {}  # None is a scalar.
        self.constants: list[tuple[str, Shape]] = []
        self.equalities: list[tuple[Extent, Extent]] = []
        self.solved: dict[str, Extent] = {}
        self.size_count = 0

    def new_shape(self) -> Shape:
        self.size_count += self.rank
        return [Counter([f"N{size}"]) for size in range(self.size_count - self.rank, self.size_count)]

    def read(self, term: Term, scalar: bool = False) -> tuple[str, Shape]:
        """The term as an expression of the rule language, and its shape. Notes the equalities that it needs."""
        if term.head.startswith("input_"):
            if term.head not in self.inputs:
                self.inputs[term.head] = None if scalar else self.new_shape()
            if scalar != (self.inputs[term.head] is None):
                raise ValueError(f"{term.head} is both a scalar and a tensor")
            return term.head, self.inputs[term.head] or []
        if term.head in ("Imatmul", "Iewmul"):
            shape = self.new_shape()
            shape = [shape[0]] * 2 if term.head == "Imatmul" else shape
            self.constants.append((term.head, shape))
            return f"constant_{len(self.constants) - 1}", shape
        if term.head not in FORMS or len(term.operands) != FORMS[term.head].count("{"):
            raise ValueError(f"'{term.head}' with {len(term.operands)} operands is not known")
        if scalar and term.head not in ("smul", "ewadd", "ewmul", "relu"):
            raise ValueError(f"'{term.head}' gives no scalar")
        axis = [term.operands[0].head] if term.head == "concat" else []
        operands = [
            self.read(operand, scalar or (term.head == "smul" and position == 1))
            for position, operand in enumerate(term.operands[len(axis) :])
        ]
        text = FORMS[term.head].format(*axis, *(text for text, _ in operands))
        return text, self.result_shape(term, operands[0][1], operands[-1][1])

    def result_shape(self, term: Term, first: Shape, last: Shape) -> Shape:
        if term.head == "transpose":
            return first[::-1]
        if term.head == "matmul":
            self.equalities.append((first[1], last[0]))
            return [first[0], last[1]]
        if term.head in ("smul", "relu"):
            return first
        joined = int(term.operands[0].head) if term.head == "concat" else None
        pairs = list(enumerate(zip(first, last, strict=True)))
        self.equalities += [pair for axis, pair in pairs if axis != joined]
        return [a + b if axis == joined else a for axis, (a, b) in pairs]

    def resolved(self, extent: Extent) -> Extent:
        total: Extent = Counter()
        for size in extent.elements():
            total += self.resolved(self.solved[size]) if size in self.solved else Counter([size])
        return total

    def solve(self, equalities: list[tuple[Extent, Extent]]) -> list[str]:
        """Removes each size that an equality fixes, and gives the equalities between sums that remain."""
        remaining = []
        for position, (left, right) in enumerate(equalities):
            a, b = self.resolved(left), self.resolved(right)
            a, b = sorted((a - b, b - a), key=Counter.total)
            if a.total() == 1:
                self.solved[next(iter(a))] = b
                return self.solve(equalities[position + 1 :] + equalities[:position])
            if b:
                remaining.append(f"{self.written(a)} == {self.written(b)}")
        return remaining

    def written(self, extent: Extent) -> str:
        return " + ".join(sorted(self.resolved(extent).elements())) or "0"

    def listed(self, shape: Shape) -> str:
        return f"[{', '.join([*map(self.written, shape), *self.group])}]"


def as_rule(name: str, equation: Equation, both_sides: bool) -> str:
    shapes = Shapes(equation)
    left, _ = shapes.read(equation[0])
    of_left = len(shapes.equalities)
    known = shapes.size_count
    right, _ = shapes.read(equation[1])

    # A rewrite may choose the size of a constant that it brings in.
    def is_choice(extent: Extent) -> bool:
        return any(int(size[1:]) >= known for size in extent)

    kept = [
        pair for position, pair in enumerate(shapes.equalities)
        if both_sides or position < of_left or any(map(is_choice, pair))
    ]  # fmt: skip
    lines = [f"require {equality}" for equality in dict.fromkeys(shapes.solve(kept))]
    for position, (kind, shape) in enumerate(shapes.constants):
        ones = f"ones({shapes.listed(shape)}, f32)"
        lines.append(f"constant_{position} = {ones if kind == 'Iewmul' else f'tril(triu({ones}))'}")
    parameters = [
        f"{tensor}: f32{'' if shape is None else shapes.listed(shape)}" for tensor, shape in shapes.inputs.items()
    ]
    body = "".join(f"  {line}\n" for line in [*lines, f"{left} => {right}"])
    return f"rule {name}({', '.join(parameters)}) {{\n{body}}}\n"


def prove_all(program: Path, equations: list[Equation], both_sides: bool) -> list[Report]:
    rules = [as_rule(f"equation_{number}", equation, both_sides) for number, equation in enumerate(equations)]
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "taso.sw"
        file.write_text("\n".join(rules))
        reports = prove(program, [file])
    return [report | {"text": rule} for report, rule in zip(reports, rules, strict=True)]


def explained(report: Report) -> str:
    text = f"{report['verdict']}: {report['text']}"
    if "reason" in report:
        text += f"  {report['reason']}\n"
    if "counterexample" in report:
        text += f"  at {report['counterexample']['sizes']}\n"
    if "condition" in report:
        text += f"  it holds {'exactly ' if report['condition_exact'] else ''}when {report['condition']}\n"
    return text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="TASO's equations, in the text form of Tensat's taso_rules.txt")
    parser.add_argument("--program", type=Path, required=True, help="the stridewise command")
    parser.add_argument("--all", action="store_true", help="print the proved rules too")
    parser.add_argument("--quick", action="store_true", help="leave out the rewrites")
    arguments = parser.parse_args()

    try:
        equations = read_equations(arguments.file.read_text(encoding="utf-8-sig"))
        kept = list(dict.fromkeys(pair for pair in equations if not LEFT_OUT.search(f"{pair[0]} {pair[1]}")))
        if not kept:
            raise ValueError("there is no equation without convolution, pooling and split")
        results = {"equations": prove_all(arguments.program, kept, both_sides=True)}
        if not arguments.quick:
            rewrites = list(dict.fromkeys(kept + [(right, left) for left, right in kept]))
            results["rewrites"] = prove_all(arguments.program, rewrites, both_sides=False)
    except (OSError, ValueError) as error:
        print(f"{arguments.file}: {error}", file=sys.stderr)
        sys.exit(2)

    for title, reports in results.items():
        for report in reports:
            if arguments.all or report["verdict"] != "proved":
                print(f"Among the {title}, {explained(report)}")
    print(f"{len(equations)} equations in the file, {len(kept)} distinct without convolution, pooling or split")
    print(f"{'':<10} rules  proved  at any rank  refuted  unknown  median ms")
    for title, reports in results.items():
        verdicts = Counter(report["verdict"] for report in reports)
        any_rank = sum(report["verdict"] == "proved" and report.get("ranks") == "any" for report in reports)
        median = statistics.median(report["seconds"] for report in reports) * 1000
        print(
            f"{title:<10}{len(reports):>6}{verdicts['proved']:>8}{any_rank:>13}"
            f"{verdicts['refuted']:>9}{verdicts['unknown']:>9}{median:>11.1f}"
        )


if __name__ == "__main__":
    main()

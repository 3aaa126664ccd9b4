"""A name from a file or a flag stays a name in everything that is written."""

import json
import os
import subprocess
import sys
import unicodedata
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import onnx
import pytest
from onnx import helper
from running import contents, model, stridewise

ODD = [
    *["<script>alert(1)</script>", '"><img src=x onerror="f()">', "'", "&amp;", "]]>-->", "*/ int x; /*", "??/"],
    *["a\nproved to the bit", "a\r", "a\tb", "a\\", "a\0b", "a\0c", "a", "\x1b[2J\x1b]0;title\a", "\x9b2J", "\u202eab"],
    *["|", "a|b", ") (assert false) (", "check-sat", "let", "v0", "f0", "int", "NULL", "lambda", "f32", "{}", "%s"],
    *["../up", "/rooted", "a/b", "a%2Fb", ".", "..", "-rf", "$(id)", "größe", "名前", "é" * 200 + "1", "é" * 200 + "2"],
]
# Those that the rule language takes.
WORDS = ["lambda", "lambda_", "class", "def", "import", "before", "after", "print", "builtins", "exp", "maximum"]
WORDS += [
    "__debug__",
    "hex_41",
    "größe",
    "名前",
    "😀",
    "ſ",
    "s",
    "int",
    "NULL",
    "errno",
    "assert",
    "let",
    "v0",
    "é" * 200,
]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "inner").mkdir()
    monkeypatch.chdir(tmp_path / "inner")


def is_inert(output: bytes) -> bool:
    return not any(unicodedata.category(letter) in ("Cc", "Cf") for letter in output.decode().replace("\n", ""))


def summed(names, last, file):
    """Each name is that of an input and of a size, and the first is also part of the other names."""
    nodes = [helper.make_node("ReduceMax", [name], [f"{name} max"], name=f"{name} node") for name in names]
    nodes.append(helper.make_node("Sum", [node.output[0] for node in nodes], [f"{names[0]} sum"]))
    nodes.append(helper.make_node(last, nodes[-1].output, [f"{names[0]} y"], name=f"{names[0]} last"))
    onnx.save(model(nodes, {name: [name] for name in names}), file)
    return file


class Page(HTMLParser):
    def __init__(self, file: str) -> None:
        super().__init__()
        self.markup, self.text = [], ""
        self.feed(Path(file).read_text())

    def handle_starttag(self, tag, attrs):
        self.markup.append((tag, attrs))

    def handle_data(self, data):
        self.text += data


def test_a_page_and_the_terminal_show_names_as_text():
    def page(name):
        stem = name.replace("/", "").replace("\0", "")[:60]
        pair = summed([name], "Neg", f"./{stem}1.onnx"), summed([name], "Exp", f"./{stem}2.onnx")
        printed = stridewise("verify", *pair, "--report", "page.html", status=1).stdout
        assert is_inert(printed) and is_inert(Path("page.html").read_bytes())
        assert is_inert(stridewise("inspect", pair[0]).stdout)
        assert is_inert(stridewise("verify", f"{pair[0]}.sw", pair[1], status=2).stderr)
        return Page("page.html"), printed.count(b"\n")

    plain, lines = page("x")
    for name in ODD:
        odd, odd_lines = page(name)
        assert odd.markup == plain.markup, name
        assert odd_lines <= lines, name
        assert f"{name} last" in odd.text or not name.isprintable()


def test_bytes_that_are_not_utf8_are_escaped():
    for file, op in (("a.onnx", "Neg"), ("b.onnx", "Exp")):
        Path(file).write_bytes(Path(summed(["QQQQ"], op, file)).read_bytes().replace(b"QQQQ", b"\xff\xc0\xaf\xe2"))
    printed = stridewise("verify", "a.onnx", "b.onnx", "--report", "page.html", "--save-inputs", "in", status=1).stdout
    assert r"\xFF\xC0\xAF\xE2 last" in printed.decode()
    assert r"\xFF\xC0\xAF\xE2 last" in Page("page.html").text
    assert os.listdir("in") == ["%FF%C0%AF%E2.npy"]


def test_each_array_gets_a_file_of_its_own_within_the_folder(tmp_path):
    pair = summed(ODD, "Neg", "a.onnx"), summed(ODD, "Exp", "b.onnx")
    outside = contents(tmp_path)
    stridewise("verify", *pair, "--save-inputs", "saved", status=1)
    files = list(Path("saved").iterdir())
    assert len(files) == len(ODD) == len(contents(tmp_path)) - len(outside)
    assert {unquote(file.name.removesuffix(".npy")) for file in files} >= set(ODD[:-2])
    assert all(np.load(file).ndim == 1 and is_inert(os.fsencode(file)) for file in files)
    stridewise("run", summed(["../up"], "Neg", "c.onnx"), "--save", "outputs")
    assert os.listdir("outputs") == ["..%2Fup y.npy"]


def test_rules_of_one_name_keep_their_own_evidence():
    for file, parameter in (("a.sw", "x"), ("b.sw", "y")):
        rules = "rule same(_: f32[N]) {\n _ => -_\n}\nrule " + "é" * 200 + "(_: f32[N]) {\n _ => --_\n}\n"
        Path(file).write_text(rules.replace("_", parameter))
    stridewise("prove", "a.sw", "b.sw", "--save-inputs", "in", "--emit-smt", "smt", status=1)
    assert set(contents(Path("in"))) == {Path("in/same/x.npy"), Path("in/same-2/y.npy")}
    assert len(os.listdir("smt")) == 2


def test_obligations_are_unsatisfiable_to_both_solvers_whatever_the_names():
    def obligations(name, size):
        shape, other = [name, size], name + "2"
        joined = [helper.make_node("Concat", [name, other], ["j"], axis=0), helper.make_node("Relu", ["j"], ["y"])]
        apart = [helper.make_node("Relu", [x], [y]) for x, y in ((name, "p"), (other, "q"))]
        apart.append(helper.make_node("Concat", ["p", "q"], ["y"], axis=0))
        for file, nodes in (("a.onnx", joined), ("b.onnx", apart)):
            onnx.save(model(nodes, {name: shape, other: [other, size]}), file)
        stridewise("verify", "a.onnx", "b.onnx", "--emit-smt", "smt")
        return Path("smt/proof.smt2").read_text()

    scripts = {obligations(name, size) for name, size in zip(ODD[::2], ODD[1::2], strict=False)}
    for name in WORDS:
        Path("r.sw").write_text(f"rule r({name}: i32[N], f: fn) {{\n f(abs(-{name})) => f(abs({name}))\n}}\n")
        stridewise("prove", "r.sw", "--emit-smt", "smt")
        scripts.add(Path("smt/r.smt2").read_text())
    assert all("(check-sat)" in script for script in scripts)
    whole = "(reset)\n".join(scripts)
    for solver in (["z3", "-in"], ["cvc5", "--lang", "smt2"]):
        answers = subprocess.run(solver, input=whole, capture_output=True, text=True, check=True).stdout
        assert answers.split() == ["unsat"] * whole.count("(check-sat)")


def test_replays_run_and_a_printed_graph_reads_back():
    parameters = ", ".join(f"{name}: f32[yield]" for name in WORDS)
    total = " + ".join(f"{2 + number} * {name}" for number, name in enumerate(WORDS))
    # To Python the first quote is escaped, and the rest of the line is code.
    unused = "def try(with) {\n return f('\\', '), exit(7) #')\n}\n"
    body = f"while = ({total} # '\n )\n del =\u00a0relu(sigmoid(while\u00a0/ 64))\n"
    Path("r.sw").write_text(f"{unused}rule r({parameters}) {{\n {body} del => before\n}}\n")
    [rule] = json.loads(stridewise("prove", "r.sw", "--json", "--no-explain", status=1).stdout)
    scope = {}
    exec(rule["numpy"], scope)
    found = rule["counterexample"]
    for side in ("before", "after"):
        assert scope[side][tuple(found["index"])] == pytest.approx(found[side])
    assert scope["try_"].__code__.co_names == ("f",)

    Path("g.sw").write_text(f"graph g({parameters}) {{\n {body} return del * 1\n}}\n")
    stridewise("optimize", "g.sw", "-o", "printed.sw")
    stridewise("verify", "printed.sw", "g.sw")


def test_emitted_code_compiles_with_any_symbols():
    names = ["int", "NULL", "errno", "t", "größe", "名前", "a__b", "context"]
    sizes = "+".join(names)
    source = stridewise("lower", f"[{sizes},K]", "[K,2]", "--target", "cblas", "--emit", "--name", "main").stdout
    assert source.isascii()
    subprocess.run(["g++", "-std=c++20", "-fsyntax-only", "-Wall", "-Werror", "-xc++", "-"], input=source, check=True)


@pytest.mark.parametrize("name", ["with space", "a;touch made;", "$(touch made)", "'", "{out}", "a\nb"])
def test_a_pass_gets_its_files_wherever_temporary_ones_lie(name):
    Path(name).mkdir()
    worker = "import shutil\nprint('ready')\nwhile True: shutil.copy(input(), input()); print('done')"
    Path("worker.py").write_text(worker)
    for way in (
        ["--pass", "cp {in} {out}"],
        ["--pass", "sh -c 'cp {in} {out}'"],
        ["--worker", f"'{sys.executable}' -u worker.py"],
    ):
        report = stridewise("fuzz", *way, "--graphs", 2, "--json", env={**os.environ, "TMPDIR": name}).stdout
        assert json.loads(report)["identical"] == 2
    assert list(contents()) == [Path("worker.py")]


def test_what_a_pass_prints_stays_text():
    Path("pass.sh").write_text('[ -e seen ] || { touch seen; exec cp "$1" "$2"; }\nprintf "../\\033[2J"; exit 1\n')
    printed = stridewise("fuzz", "--pass", "sh pass.sh {in} {out}", "--graphs", 1, "--steps", 1, status=1).stdout
    [finding] = Path("findings").iterdir()
    for text in (printed, (finding / "finding.txt").read_bytes()):
        assert is_inert(text) and rb"../\x1B[2J" in text

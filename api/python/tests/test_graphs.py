import multiprocessing
import signal
import threading
from pathlib import Path

import numpy as np
import onnx
import pytest

import stridewise


def model(body: str) -> onnx.ModelProto:
    header = '<ir_version: 8, opset_import: ["": 17]> g (float[N, N] x) => (float[N, N] y)'
    return onnx.parser.parse_model(f"{header} {{ {body} }}")


TWICE = model("t = Transpose(x) u = Relu(t) y = Transpose(u)")
NEVER = model("y = Relu(x)")
ONCE = model("t = Transpose(x) y = Relu(t)")


def test_a_graph_is_a_path_a_model_or_bytes(tmp_path: Path) -> None:
    path = tmp_path / "mo dèle.onnx"
    onnx.save(TWICE, path)
    for before in (path, str(path), TWICE, TWICE.SerializeToString()):
        report = stridewise.verify(before, NEVER)
        assert report and (report.verdict, report["exactness"]) == ("proved", "bits")


def test_a_refutation_is_false_and_saves_its_inputs(tmp_path: Path) -> None:
    report = stridewise.verify(TWICE, ONCE, save_inputs=tmp_path)
    assert not report and report.verdict == "refuted"
    x = np.load(tmp_path / "x.npy")
    assert not np.array_equal(np.maximum(x, 0), np.maximum(x.T, 0))
    assert stridewise.verify(TWICE, ONCE, assume="N == 1")


def test_assert_equivalent_wants_a_proof() -> None:
    stridewise.assert_equivalent(TWICE, NEVER)
    with pytest.raises(AssertionError, match="(?s)refuted.*counterexample"):
        stridewise.assert_equivalent(TWICE, ONCE)
    with pytest.raises(AssertionError, match="(?s)unknown.*not to the bit"):
        stridewise.assert_equivalent(
            model("s = Mul(x, x) y = Add(s, s)"), model("s = Add(x, x) y = Mul(s, x)"), require="bits"
        )


def test_rules_are_true_only_if_all_are_proved(root: Path) -> None:
    rules = root / "verifier/tests/rules/layout.sw"
    right, wrong = "split_and_merge_windows", "reshape_is_no_transpose"
    assert stridewise.prove(rules, rule=right)
    reports = stridewise.prove(rules, rule=[right, wrong])
    assert not reports
    assert [(report["rule"], report.condition) for report in reports] == [(right, None), (wrong, "A == 1 or B == 1")]


def test_a_log_with_a_violation_is_false(root: Path, tmp_path: Path) -> None:
    report = stridewise.trace(root / "examples/attention.trace", report=tmp_path / "step.html")
    assert (tmp_path / "step.html").is_file()
    assert not report and report["steps"][-1]["violations"]


def test_optimize_writes_only_what_is_proved(root: Path, tmp_path: Path) -> None:
    output = tmp_path / "small.onnx"
    assert not stridewise.optimize(TWICE, output, rules=root / "examples/attention/shortcut.sw")
    assert not output.exists()
    assert stridewise.optimize(TWICE, output)
    assert "Transpose" not in [node.op_type for node in onnx.load(output).graph.node]


def test_bad_input_names_its_cause(tmp_path: Path) -> None:
    (tmp_path / "bad.sw").write_text("rule r(x: f32[N]) { x => x + }")
    with pytest.raises(stridewise.Error, match="bad.sw:1:"):
        stridewise.prove(tmp_path / "bad.sw")
    with pytest.raises(stridewise.Error, match="absent.onnx"):
        stridewise.verify(NEVER, tmp_path / "absent.onnx")
    with pytest.raises(stridewise.Error, match="after"):
        stridewise.verify(NEVER, b"no model")
    with pytest.raises(stridewise.Error, match="wrong type"):
        stridewise.verify(NEVER, NEVER, timeout="long")
    with pytest.raises(TypeError, match="no option 'asume'"):
        stridewise.verify(NEVER, NEVER, asume="N == 1")
    with pytest.raises(TypeError, match="no path"):
        stridewise.verify(NEVER, 3)


def test_ctrl_c_stops_the_work(tmp_path: Path) -> None:
    rule = "rule r{}(x: f32[A, B], y: f32[B, C]) {{ transpose(x @ y) => transpose(y) @ transpose(x) }}\n"
    count = 20_000
    (tmp_path / "many.sw").write_text("".join(map(rule.format, range(count))))
    proofs = tmp_path / "proofs"

    def interrupt() -> None:
        """It can run only while the call has let go of the GIL."""
        while not proofs.exists():
            if over.wait(0.001):
                return
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    over = threading.Event()
    threading.Thread(target=interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        try:
            stridewise.prove(tmp_path / "many.sw", emit_smt=proofs, jobs=2)
        finally:
            over.set()
    stridewise._calls._workers().shutdown()
    stridewise._calls._workers.cache_clear()
    assert len(list(proofs.iterdir())) < count / 2
    assert stridewise.verify(TWICE, NEVER)


def test_a_forked_child_has_its_own_workers() -> None:
    assert stridewise.verify(TWICE, NEVER)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(stridewise.verify, (TWICE, ONCE)).get(60).verdict == "refuted"


def test_a_name_that_is_not_utf8_keeps_the_message() -> None:
    damaged = model("y = Add(x, missing)").SerializeToString().replace(b"missing", b"missin\xe9")
    with pytest.raises(stridewise.Error, match="'missin\ufffd' is no input"):
        stridewise.verify(damaged, NEVER)

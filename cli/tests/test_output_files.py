"""An output is whole or absent, and never replaces an input."""

import os
import resource
import shutil
import signal
import stat
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import onnx
import pytest
from running import PROGRAM, ROOT, contents, layer, stridewise

SHORTCUT = ROOT / "examples/attention/shortcut.sw"
PAIR = [ROOT / "examples/attention" / name for name in ("before.sw", "after.sw")]
# Each ends with the option that names one file to write, and reads the file that it is listed under.
WRITERS = {
    "a.onnx": ["optimize", "a.onnx", "-o"],
    "same.onnx": ["verify", "a.onnx", "same.onnx", "--report"],
    "log.trace": ["trace", "log.trace", "--report"],
    "passes/2.onnx": ["trace", "passes", "--report"],
    "x.npy": ["run", "x.npy", "[64,64]", "--save"],
}
each_writer = pytest.mark.parametrize("read", WRITERS)


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("passes").mkdir()
    for name in ("a.onnx", "same.onnx", "passes/1.onnx", "passes/2.onnx"):
        onnx.save(layer(), name)
    onnx.save(layer("Tanh"), "wrong.onnx")
    np.save("x.npy", np.ones((8, 64), np.float32))
    shutil.copy(ROOT / "examples/attention.trace", "log.trace")


def write(read, output, **options):
    return stridewise(*WRITERS[read], output, **{"status": int(read == "log.trace"), **options})


def refused(*words, because, **options):
    before = contents()
    assert because in stridewise(*words, status=2, **options).stderr.decode()
    assert contents() == before


def on_a_small_disk():
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))


@each_writer
@pytest.mark.parametrize("alias", ["itself", "dots", "symlink", "hard link", "linked folder"])
def test_an_input_is_refused_under_any_name(read, alias):
    output = {"itself": read, "dots": f"passes/../{read}", "linked folder": f"here/{read}"}.get(alias, "other.onnx")
    if alias == "linked folder":
        os.symlink(".", "here")
    if output == "other.onnx":
        (os.symlink if alias == "symlink" else os.link)(read, output)
    refused(*WRITERS[read], output, because="never replaced")


def test_weights_in_another_file_are_an_input():
    for location in ("weights.onnx", "x.npy", "proof.smt2", "y.npy"):
        Path(location).unlink(missing_ok=True)
        onnx.save(layer(), f"with {location}.onnx", save_as_external_data=True, location=location)
    because = "holds the weights"
    refused("optimize", "with weights.onnx.onnx", "-o", "weights.onnx", because=because)
    refused("verify", "a.onnx", "with weights.onnx.onnx", "--report", "weights.onnx", because=because)
    refused("verify", "with x.npy.onnx", "wrong.onnx", "--save-inputs", ".", because=because)
    refused("verify", "with proof.smt2.onnx", "a.onnx", "--emit-smt", ".", because=because)
    refused("run", "with y.npy.onnx", "--save", ".", because=because)

    stridewise("optimize", "with weights.onnx.onnx", "-o", "whole.onnx")
    Path("weights.onnx").unlink()
    stridewise("verify", "a.onnx", "whole.onnx")


def test_inputs_may_share_a_folder_with_outputs_of_other_names():
    stridewise("run", "a.onnx", "--input", "x=x.npy", "--save", ".")
    refused("run", "a.onnx", "--input", "x=y.npy", "--save", ".", because="never replaced")
    stridewise("verify", "a.onnx", "wrong.onnx", "--save-inputs", ".", status=1)
    shutil.copy(SHORTCUT, "rules.sw")
    Path("saved/skip_the_transpose").mkdir(parents=True)
    os.symlink("../../rules.sw", "saved/skip_the_transpose/values.npy")
    refused("prove", "rules.sw", "--save-inputs", "saved", because="never replaced")


@pytest.mark.parametrize(
    "output", ["missing/out.onnx", "a.onnx/out.onnx", "folder.onnx", "loop.onnx", "n" * 300 + ".onnx"]
)
def test_a_hopeless_output_is_refused_before_the_inputs_are_read(output):
    Path("folder.onnx").mkdir()
    os.symlink("loop.onnx", "loop.onnx")
    refused("optimize", "absent.onnx", "-o", output, because="cannot be written")
    refused("verify", "absent.onnx", "a.onnx", "--report", output, because="cannot be written")


def test_a_hopeless_folder_is_refused_whatever_the_verdict():
    refused("verify", "a.onnx", "same.onnx", "--save-inputs", "a.onnx/inputs", because="Not a directory")
    refused("prove", SHORTCUT, "--emit-smt", "a.onnx", because="Not a directory")
    refused("fuzz", "--graphs", 1, "--out", "a.onnx", because="Not a directory")
    refused("verify", "a.onnx", "wrong.onnx", "--save-inputs", "", because="empty name")
    refused("verify", "a.onnx", "wrong.onnx", "--save-inputs", "out/", "--report", "out", because="as a folder")
    stridewise("verify", "a.onnx", "same.onnx", "--save-inputs", "out", "--report", "out/page.html")


@each_writer
@pytest.mark.parametrize("is_there", [False, True])
def test_a_failed_write_changes_nothing(read, is_there):
    if is_there:
        Path("out.onnx").write_text("old")
    refused(*WRITERS[read], "out.onnx", because="File too large", preexec_fn=on_a_small_disk)
    refused(*WRITERS[read], "/dev/full", because="No space left")


def test_a_failed_write_leaves_nothing_in_a_folder():
    options = {"because": "File too large", "preexec_fn": on_a_small_disk}
    refused("verify", "a.onnx", "wrong.onnx", "--save-inputs", "out", **options)
    refused("verify", *PAIR, "--emit-smt", "out", **options)
    refused("run", "a.onnx", "--save", "out", **options)
    refused("fuzz", "--graphs", 50, "--samples", 1, "--out", "out", **options)
    assert not os.listdir("out")


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_a_signal_during_a_write_leaves_no_part(ending, tmp_path):
    folder = tmp_path / "out"
    folder.mkdir()

    def is_writing(process):
        with suppress(FileNotFoundError):
            return any(path.readlink().parent == folder for path in Path(f"/proc/{process.pid}/fd").iterdir())

    words = [PROGRAM, "run", "[4096,1]", "[1,2048]", "--save", folder / "c.npy"]
    with subprocess.Popen(words, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None and not is_writing(process):
            time.sleep(0.0005)
        process.send_signal(ending)
    assert all(np.load(file).shape == (4096, 2048) for file in folder.iterdir())


@each_writer
def test_a_link_stays_and_permissions_are_kept(read):
    os.symlink("../target", "passes/.link.onnx")
    write(read, "passes/.link.onnx", umask=0o027)
    assert stat.S_IMODE(os.stat("target").st_mode) == 0o640
    Path("target").write_text("old")
    os.chmod("target", 0o600)
    write(read, "passes/.link.onnx")
    assert os.path.islink("passes/.link.onnx")
    assert stat.S_IMODE(os.stat("target").st_mode) == 0o600
    assert os.path.getsize("target") > 100


@each_writer
def test_streams_get_the_file_and_nothing_else(read):
    longest = "n" * 250 + ".onnx"
    write(read, longest)
    whole = Path(longest).read_bytes()
    piped = write(read, "/dev/stdout")
    assert piped.stdout == whole
    assert piped.stderr
    with open("appended", "wb") as file:
        file.write(b"first")
        file.flush()
        write(read, "/dev/stdout", stdout=file)
    assert Path("appended").read_bytes() == b"first" + whole

    os.mkfifo("pipe")
    with subprocess.Popen(["cat", "pipe"], stdout=subprocess.PIPE) as reader:
        write(read, "pipe")
        assert reader.communicate()[0] == whole
    assert Path("pipe").is_fifo()
    write(read, "/dev/null")
    assert Path("/dev/null").is_char_device()
    refused(*WRITERS[read], "/dev/stdout", "--json", because="standard output")


@pytest.mark.parametrize("form", [[], ["--json"]])
@pytest.mark.parametrize(
    "words",
    [
        ["--version"],
        ["view", "--help"],
        ["verify", "a.onnx", "wrong.onnx"],
        ["lower", "[M,K]", "[K,N]", "--emit"],
        ["oracle"],
    ],
)
def test_a_failed_write_to_standard_output_is_an_error(words, form):
    with open("/dev/full", "wb") as full:
        refused(*words, *form, because="could not be written", stdout=full, input=b"{}\n")

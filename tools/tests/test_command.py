"""What the command says to the usual mistakes."""

import json
from pathlib import Path

import pytest

from tools.pages import Shell

CALL = "'[2,3]' '[3,4]' '[2,4]' --n 4 --k 3 --lda 3 --ldb 4 --ldc 4"
BEFORE, RULES = "examples/attention/before.sw", "examples/attention/shortcut.sw"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "the first argument must be a command"),
        ("verfy a b", "there is no command 'verfy'; did you mean 'verify'?"),
        ("check_gemm", "did you mean 'check-gemm'?"),
        ("verify a", "after is required"),
        ("verify a b --time-out=3", "verify has no option --time-out; did you mean '--timeout'?"),
        ("verify a b --quiet", "verify has no option --quiet"),
        (f"check-gemm {CALL} -m 2", "did you mean '--m'?"),
        (f"check-gemm {CALL} --m 2 --batch 2", "a batch of 2 needs stride_a"),
        (f"prove {BEFORE}", "`verify` compares graphs"),
        (f"verify {RULES} {RULES}", "`prove` takes rules"),
        ("prove models/before.onnx", "`verify` compares two models"),
        ("trace models/before.onnx", "`trace` takes a folder"),
        (f"inspect {BEFORE}", "`inspect` takes an ONNX model"),
        (f"prove {RULES} --allow gelu-tanh", "prove has no option --allow"),
        ("view 'reshape(6)'", "view needs --shape"),
        ("view '[2,3]' --strides 1,2", "view needs --shape"),
        ("view --shape N,C --assume 'n > 1' --to -1", "--assume 'n > 1' speaks of no symbol"),
        ("lower '[MM,3]' '[3,4]' --assume 'M < 9'", "--assume 'M < 9' speaks of no symbol"),
        ("lower 'ij,jk->ik' '[2,3]' '[3,4]'", "--einsum 'ij,jk->ik'"),
        ("lower '[2,3]' '[3,4]' --name f", "--name needs --emit"),
        ("lower models/q.npy models/k.npy", "`lower` takes layouts"),
        ("run models/q.npy models/k.npy c.npy", "--save writes the result"),
        ("run models/before.onnx --input x=models/ids.npy", "those are: ids"),
        ("gpu-check --dtype f16", "--dtype needs --result"),
        ("gpu-check a.npy b.npy --result c.npy --random 3", "--random does not apply with --result"),
    ],
)
def test_a_mistake_gets_its_cause_in_words_and_in_json(arguments: str, cause: str, shell: Shell) -> None:
    status, words = shell.run(f"stridewise {arguments} 2>&1 >/dev/null")
    assert (status, words[:7]) == (2, "error: ")
    assert cause in words
    status, value = shell.run(f"stridewise {arguments} --json 2>/dev/null")
    assert status == 2
    assert cause in json.loads(value)["error"]


def test_help_is_a_command_too(shell: Shell) -> None:
    assert shell.succeed("stridewise help") == shell.succeed("stridewise --help")
    assert shell.succeed("stridewise help view") == shell.succeed("stridewise view --help")


def test_view_takes_a_layout_as_lower_does(shell: Shell) -> None:
    in_flags = shell.succeed("stridewise view --shape 4,6 --strides 8,1 --offset 2 '[:2]'")
    assert shell.succeed("stridewise view '[4,6]:[8,1]+2' '[:2]'") == in_flags


def test_a_fact_may_be_tied_to_the_layout_by_another(shell: Shell) -> None:
    shell.succeed("stridewise view --shape N,C 'transpose()' --to -1 --assume 'k == 1' --assume 'N == k'")


@pytest.mark.parametrize(("name", "hint"), [("tranpsose", "; did you mean 'transpose'?"), ("gelu", "")])
def test_an_unknown_function_has_its_line(name: str, hint: str, shell: Shell) -> None:
    Path(shell.folder, "typo.sw").write_text(f"rule typo(x: f32[N]) {{\n  {name}(x) => x\n}}\n")
    expected = f"typo: unknown: the function '{name}' at line 2 is not known{hint}\n"
    assert shell.run("stridewise prove typo.sw") == (3, expected)


def test_a_known_function_with_other_arguments_is_bad_input(shell: Shell) -> None:
    Path(shell.folder, "few.sw").write_text("rule few(x: f32[N]) { outer(x) => x }")
    expected = "few: error: few.sw:1:23: outer takes two arguments, given by position\n"
    assert shell.run("stridewise prove few.sw") == (2, expected)


@pytest.mark.parametrize("field", ["others", "assumptions", "strides"])
def test_the_oracle_passes_over_no_field(field: str, shell: Shell) -> None:
    answer = shell.succeed("stridewise oracle", json.dumps({"op": "overlap", "layout": "[2,3]", field: []}))
    assert f"overlap has no field '{field}'" in json.loads(answer)["error"]


@pytest.mark.parametrize(
    ("field", "cause"),
    [
        ({"emit": "yes"}, "emit: expected true or false"),
        ({"dtype": 32}, "dtype: expected a string"),
        ({"scale": "2"}, "scale: expected a number"),
        ({"output": "dense"}, "output: 'dense' is no layout"),
    ],
)
def test_the_oracle_names_a_field_of_the_wrong_type(field: dict[str, object], cause: str, shell: Shell) -> None:
    answer = shell.succeed("stridewise oracle", json.dumps({"op": "plan", "operands": ["[2,3]", "[3,4]"]} | field))
    assert cause in json.loads(answer)["error"]

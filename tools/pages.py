"""Runs the examples of a Markdown page, and follows its links. CONTRIBUTING.md has the fence tags."""

import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FENCE = re.compile(r"^( *)```(.*)\n((?s:.*?))^ *```$", re.MULTILINE)
ELISION = "..."
BAD_INPUT = 2
ANSWERS = (0, 1, 3)
SECONDS_FOR_A_COMMAND = 120


class Mismatch(Exception):
    """The page and the product disagree."""


@dataclass(frozen=True)
class Block:
    page: Path
    line: int
    tag: str
    detail: str
    """What follows the tag."""
    text: str


@dataclass(frozen=True)
class Shell:
    """A page's commands share one folder, and find `stridewise` and this Python on their path."""

    folder: Path
    program: Path

    def run(self, command: str, given: str = "") -> tuple[int, str]:
        path = os.pathsep.join([str(self.program.parent), str(Path(sys.executable).parent), os.environ["PATH"]])
        done = subprocess.run(
            ["bash", "-o", "pipefail", "-c", command],
            cwd=self.folder,
            env=os.environ | {"PATH": path},
            input=given,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=SECONDS_FOR_A_COMMAND,
        )
        return done.returncode, done.stdout

    def succeed(self, command: str, given: str = "") -> str:
        status, output = self.run(command, given)
        if status != 0:
            raise Mismatch(f"{command} exits with {status}:\n{output}")
        return output


def compare(command: str, shown: str, output: str) -> None:
    """A line of three dots stands for any lines, and three dots within a line for any text."""
    pattern = "".join(
        r"(?:.*\n)*?" if line.strip() == ELISION else ".*".join(map(re.escape, line.split(ELISION))) + "\n"
        for line in shown.splitlines()
    )
    if not re.fullmatch(pattern, output):
        raise Mismatch(f"{command}\n-- the page shows:\n{shown}\n-- but it prints:\n{output}")


def run_console(block: Block, shell: Shell) -> None:
    before, *parts = re.split(r"^\$ ((?:.*\\\n)*.*)\n", block.text, flags=re.MULTILINE)
    if before or not parts:
        raise Mismatch("it must begin with '$ '")
    for command, shown in zip(parts[::2], parts[1::2], strict=True):
        status, output = shell.run(command)
        compare(command, shown.rstrip("\n"), output)
        if status not in ANSWERS and not (status == BAD_INPUT and "error: " in shown):
            raise Mismatch(f"{command} exits with {status}:\n{output}")


def run_oracle(block: Block, shell: Shell) -> None:
    lines = re.sub(r"\n +", "", block.text).splitlines()
    if not re.fullmatch(r"(> < )+", "".join(line[:2] for line in lines)):
        raise Mismatch("requests ('> ') and answers ('< ') must take turns")
    for request, shown in zip(lines[::2], lines[1::2], strict=True):
        compare(request, shown[2:], shell.succeed("stridewise oracle", request[2:]))


def run_sw(block: Block, shell: Shell) -> None:
    """A block with a file's name is left for the commands after it. Otherwise its rules must be proved."""
    (shell.folder / (block.detail or "block.sw")).write_text(block.text)
    if block.detail:
        if block.detail not in block.page.read_text().split(block.text, 1)[1]:
            raise Mismatch(f"nothing after it uses {block.detail}")
        return
    has_graph = re.search(r"^graph ", block.text, re.MULTILINE)
    if has_graph:
        shell.succeed("stridewise verify block.sw block.sw")
    if not has_graph or re.search(r"^rule ", block.text, re.MULTILINE):
        shell.succeed("stridewise prove block.sw")


def run_python(block: Block, shell: Shell) -> None:
    shell.succeed("python -", block.text)


def check_quotation(block: Block, _: Shell) -> None:
    """Its lines stand, in this order, in the source that the fence names. The build compiles that."""
    source = ROOT / block.detail
    if not source.is_file() or source.suffix == ".md":
        raise Mismatch(f"name the source that it quotes, as in ```{block.tag} examples/FILE")
    rest = "".join(source.read_text().split())
    for line in block.text.splitlines():
        if wanted := "".join(line.split()):
            _before, found, rest = rest.partition(wanted)
            if not found:
                raise Mismatch(f"{block.detail} lacks the line: {line}")


def check_doctest(block: Block, _: Shell) -> None:
    if f'"{os.path.relpath(block.page, ROOT)}"' not in (ROOT / "pyproject.toml").read_text():
        raise Mismatch("add the page to testpaths in pyproject.toml, which runs it as a doctest")


def check_not_run(block: Block, shell: Shell) -> None:
    """Nothing in it could have run. A command that needs a GPU, minutes or another tool must still have its flags."""
    if found := re.search(r"^(\$ |> \{|>>> |rule \w+\(|graph \w+\(|#include).*", block.text, re.MULTILINE):
        raise Mismatch(f"this could run under another tag: {found[0]}")
    for command, words in re.findall(r"^(?:\S*/)?stridewise (\S+)(.*)", block.text.replace("\\\n", ""), re.MULTILINE):
        if block.detail not in ("gpu", "slow", "tool"):
            raise Mismatch("use ```console, or say why it cannot run: ```sh gpu, ```sh slow or ```sh tool")
        status, usage = shell.run(f"stridewise {command} --help")
        if status != 0 or f"stridewise {command} " not in usage:
            raise Mismatch(f"there is no command {command}")
        for flag in re.findall(r" (--[\w-]+)", re.sub(r"'.*?'|#.*", "", words)):
            if not re.search(rf"{flag}\s", usage):
                raise Mismatch(f"stridewise {command} has no {flag}")


CHECKS: dict[str, Callable[[Block, Shell], None]] = {
    "console": run_console,
    "oracle": run_oracle,
    "sw": run_sw,
    "python": run_python,
    "c": check_quotation,
    "cpp": check_quotation,
    "cmake": check_quotation,
    "pycon": check_doctest,
    "sh": check_not_run,
    "text": check_not_run,
}


def blocks_of(page: Path) -> Iterator[Block]:
    text = page.read_text()
    for found in FENCE.finditer(text):
        tag, _, detail = found[2].partition(" ")
        body = re.sub(f"^{found[1]}", "", found[3], flags=re.MULTILINE)
        yield Block(page, text.count("\n", 0, found.start()) + 1, tag, detail, body)


def prose_of(page: Path) -> str:
    """With blank lines in place of the blocks."""
    return FENCE.sub(lambda found: "\n" * found[0].count("\n"), page.read_text())


def anchors_of(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def faults_in_prose(page: Path) -> Iterator[str]:
    for number, line in enumerate(prose_of(page).splitlines(), 1):
        if re.match(r" *(```|~~~|\$ stridewise)", line):
            yield f"{page}:{number}: this is in no closed block of backticks"
        for name, anchor in re.findall(r"\]\((?!https://)([^)#]*)#?([^)]*)\)", re.sub("`.*?`", "", line)):
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                yield f"{page}:{number}: dead link to {name}{anchor and '#'}{anchor}"
        for name, folder in re.findall(r"`(([a-z]+)/[a-z0-9_./-]+)`", line):
            if folder != "build" and (ROOT / folder).is_dir() and not (ROOT / name).exists():
                yield f"{page}:{number}: there is no {name}"


def faults_of(page: Path, shell: Shell) -> list[str]:
    faults = list(faults_in_prose(page))
    for block in blocks_of(page):
        try:
            if block.tag not in CHECKS:
                raise Mismatch(f"a block needs one of the tags {', '.join(CHECKS)}")
            CHECKS[block.tag](block, shell)
        except Mismatch as mismatch:
            faults.append(f"{page}:{block.line}: {mismatch}")
    return faults

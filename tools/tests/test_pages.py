from pathlib import Path

import pytest

from tools.pages import ROOT, Shell, faults_of

PAGES = sorted(page for folder in (".", "docs", "spec") for page in (ROOT / folder).glob("*.md"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_page(page: Path, shell: Shell) -> None:
    if faults := faults_of(page, shell):
        pytest.fail("\n\n".join(faults), pytrace=False)


def test_the_readme_leads_to_every_page() -> None:
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in (ROOT / "docs").glob("*.md") if f"(docs/{page.name})" not in readme] == []


VIEW = "$ stridewise view --shape 2,3 --to"
OVERLAP = '> {"op":"overlap","layout":{"shape":[2]}}'


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        (f"```console\n{VIEW} 6\n...\nnever a view\n...\n```", "but it prints"),
        (f"```console\n{VIEW} 6\nstart: ...\n```", "but it prints"),
        (f"```console\n{VIEW} 6\n```", "but it prints"),
        (f"```console\n{VIEW} 7\n...\n```", "exits with 2"),
        ("```console\nstridewise --version\n```", "must begin"),
        (f'```oracle\n{OVERLAP}\n< {{"verdict":"always",...}}\n```', "but it prints"),
        (f"```oracle\n{OVERLAP}\n```", "take turns"),
        ("```sw\nrule wrong(x: f32[N]) { flip(x, 0) => x }\n```", "refuted"),
        ("```sw\ngraph wrong(x: f32[N]) { return y }\n```", "not defined"),
        ("```sw unused.sw\nrule wrong(x: f32[N]) { x }\n```", "nothing after it"),
        ("```python\nassert 1 == 2\n```", "AssertionError"),
        ("```cpp\nint x;\n```", "name the source"),
        ("```c examples/embedding/oracle.c\nstridewise_release(answer);\n```", "lacks the line"),
        ("```pycon\n>>> 1\n2\n```", "doctest"),
        (f"```\n{VIEW} 6\n```", "needs one of the tags"),
        (f"```text\n{VIEW} 6\n```", "could run"),
        (f"- In a list:\n  ```text\n  {VIEW} 6\n  ```", "could run"),
        (f"```console\n{VIEW} 6", "no closed block"),
        ("```sh\nstridewise gpu-check\n```", "say why"),
        ("```sh gpu\nstridewise gpu-check --skip\n```", "has no --skip"),
        ("```sh gpu\nstridewise gpu-test\n```", "no command"),
        ("[a](absent.md)", "dead link"),
        ("# Here\n[a](#here) [b](#there)", "dead link to #there"),
        ("`cli/absent.cpp`", "there is no cli/absent.cpp"),
    ],
)
def test_a_wrong_page_fails(text: str, fault: str, shell: Shell) -> None:
    page = shell.folder / "page.md"
    page.write_text(text + "\n")
    assert fault in faults_of(page, shell)[0]

"""Fails unless each law of spec/layouts.md has a proof and a property test, and each law that is named is stated.

usage: check_laws.py SPEC_TESTS PROPERTY_TESTS
"""

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def tests_of(program: str, suite: str) -> set[str]:
    command = [program, "--gtest_list_tests", f"--gtest_filter={suite}.*"]
    listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return {line.strip().replace("_", "-") for line in listing.splitlines() if line.startswith("  ")}


def main() -> int:
    stated = set(re.findall(r"^\*\*Law ([a-z-]+)\.\*\*", (ROOT / "spec/layouts.md").read_text(), re.MULTILINE))
    parts = {"proof": tests_of(sys.argv[1], "LayoutProof"), "property test": tests_of(sys.argv[2], "LayoutLaw")}
    faults = [f"{law} has no {part}" for part, laws in parts.items() for law in sorted(stated - laws)]
    faults += [f"{law} has a {part} but no statement" for part, laws in parts.items() for law in sorted(laws - stated)]

    specification = "".join(page.read_text() for page in (ROOT / "spec").glob("*.md"))
    for source in sorted((ROOT / "algebra").glob("*.[ch]pp")):
        named = re.findall(r"\bLaw\s+(?:///\s+)?([a-z-]+)", source.read_text())
        faults += [f"{source.name} names the unknown law {law}" for law in named if law not in specification]
    print("\n".join(faults) or f"{len(stated)} laws, each with a proof and a property test")
    return 1 if faults or not stated else 0


if __name__ == "__main__":
    sys.exit(main())

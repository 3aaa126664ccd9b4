"""The reports of the command, as Python values."""

import json
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Report:
    """What the command prints with `--json`. It is true only where the answer is an outright yes."""

    fields: dict[str, Any]
    holds: bool

    @property
    def verdict(self) -> str | None:
        """`proved`, `refuted` or `unknown`; of a layout, `always`, `never`, `when` or `unknown`."""
        return self.fields.get("verdict")

    @property
    def condition(self) -> str | None:
        """Where it holds, as a Python expression."""
        return self.fields.get("condition")

    @property
    def reason(self) -> str | None:
        """Why it does not hold, or what is left open."""
        reason: str | None = self.fields.get("reason") or (self.fields.get("witness") or {}).get("reason")
        return reason

    def __bool__(self) -> bool:
        return self.holds

    def __getitem__(self, field: str) -> Any:
        return self.fields[field]

    def __contains__(self, field: str) -> bool:
        return field in self.fields

    def __str__(self) -> str:
        return "\n".join(
            f"{field}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
            for field, value in self.fields.items()
        )


class Reports(tuple[Report, ...]):
    """One report for each rule. It is true only where all are proved."""

    def __bool__(self) -> bool:
        return len(self) > 0 and all(self)


def judged(fields: dict[str, Any]) -> Report:
    """An answer that has no verdict only describes something."""
    return Report(fields, fields.get("verdict") in ("proved", "always", None))

"""A measured value and its target."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    label: str
    value: float
    detail: str = ""
    at_least: float | None = None
    at_most: float | None = None

    @property
    def missed(self) -> bool:
        too_low = self.at_least is not None and self.value < self.at_least
        return too_low or (self.at_most is not None and self.value > self.at_most)

    def __str__(self) -> str:
        bounds = (("at least", self.at_least), ("at most", self.at_most))
        target = "".join(f"{word} {bound:g}" for word, bound in bounds if bound is not None)
        verdict = f"[{target}: {'MISSED' if self.missed else 'met'}]" if target else ""
        return f"  {self.label:58}{self.value:8.4g}  {verdict:24}{self.detail}".rstrip()

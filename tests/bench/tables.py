"""Comparing two stretches of work, and printing the results as Markdown."""

import statistics
from dataclasses import dataclass

from workloads import Slice

# Student's t for a two-sided 95% interval, by degrees of freedom.
STUDENT = {1: 12.71, 2: 4.3, 3: 3.18, 4: 2.78, 5: 2.57, 7: 2.36, 9: 2.26, 14: 2.14, 29: 2.05}


@dataclass(frozen=True)
class Comparison:
    treated: Slice
    plain: list[Slice]
    tool_cpu_seconds: float = 0
    reported_cost: float = 0

    def throughput_lost(self) -> float:
        return 1 - self.treated.throughput / statistics.mean(each.throughput for each in self.plain)

    def cpu_added(self) -> float:
        """For the same work, with the tool's own, as a share of what the budget is a share of."""
        each = statistics.mean(plain.cpu_seconds / plain.operations for plain in self.plain)
        needed = each * self.treated.operations
        used = self.treated.cpu_seconds + self.tool_cpu_seconds
        return (used - needed) / max(needed, self.treated.seconds)


def interval(shares: list[float]) -> str:
    text = f"{statistics.mean(shares):.1%}"
    if len(shares) < 2:
        return text
    student = STUDENT[max(freedom for freedom in STUDENT if freedom < len(shares))]
    return f"{text} ± {100 * student * statistics.stdev(shares) / len(shares) ** 0.5:.1f}"


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def print_header(*names: str) -> None:
    print_row(*names)
    print("|---" * len(names) + "|")

"""The project's speed targets, and a run's results as a table and a chart."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import geometric_mean, median
from typing import TypedDict

from scripts.toolkit import ROOT

LAUNCH_LIMITS = {
    "roundtrip": 0.2,
    "submit_inorder": 0.1,
    "submit_threads": 0.1,
    "submit_buffers": 0.15,
    "host_task_chain": 0.15,
}
LOOP_CASES = ("triad", "dot", "stencil2d", "nbody")
BARRIER_CASES = ("matmul_tiled", "group_reduce")
GROUP_CASES = (
    "group_scan",
    "bitonic_sort",
    "local_histogram",
    "transpose_tiled",
    "sub_group_matvec",
)
MATH_CASES = ("math_range_float", "math_range_double", "math_nd_range_float", "math_nd_range_double")
PRESSURE_CASES = {"crowded": 20, "backlog": 1.5, "idle": 1, "growth": 1}
SCALING_CASES = ("scale_buffers", "scale_sub_buffers", "scale_graph_nodes", "scale_graph_edges")
STREAM_CASES = {
    "independent_kernels": 1.1,
    "copy_pipeline": 1.1,
    "small_copy_back": 1.15,
    "short_lived_buffer": 0.5,
}
DEVICE_CODE_CASES = (
    "first_launch",
    "atomics_work_group",
    "atomics_device",
    "atomics_system",
    "math_builtins",
    "private_arrays",
)
LINK_CASES = {"link_first": 0.6, "link_again": 0.3}
# Follows the name of a contestant that uses the release to compare with.
BASELINE = ", baseline"


class Results(TypedDict):
    hardware: str
    rounds: int
    units: dict[str, str]
    # By case and then by contestant, one value for each round.
    values: dict[str, dict[str, list[float]]]


@dataclass
class Target:
    case: str
    ours: str
    # Without a peer, the limit is on our own value.
    peer: str | None
    limit: float | None

    @property
    def parts(self) -> tuple[str, ...]:
        """The case is the geometric mean of these."""
        return GROUP_CASES if self.case == "groups" else (self.case,)


TARGETS = [
    *(Target(case, "g++", "DPC++", limit) for case, limit in LAUNCH_LIMITS.items()),
    *(Target(case, "OpenCL", "DPC++", 0.9) for case in LAUNCH_LIMITS),
    *(Target(case, ours, "OpenMP", 1.1) for ours in ("g++", "oxsycl-c++") for case in LOOP_CASES),
    *(Target(case, "oxsycl-c++", "DPC++", 1.25) for case in (*BARRIER_CASES, "groups")),
    *(Target(case, "oxsycl-c++", "DPC++", None) for case in GROUP_CASES),
    *(Target(case, "oxsycl-c++", "DPC++", 1.1) for case in MATH_CASES),
    Target("matmul_tiled", "g++", "DPC++", 10),
    Target("group_reduce", "g++", "DPC++", 30),
    Target("hello_compile", "g++", "DPC++", 0.3),
    Target("hello_compile", "oxsycl-c++", "DPC++", 0.35),
    Target("hello_start", "g++", "DPC++", 0.02),
    Target("hello_start_memory", "g++", None, 8),
    *(Target(case, "oxsycl-c++", None, limit) for case, limit in LINK_CASES.items()),
    *(Target(case, "g++", None, limit) for case, limit in PRESSURE_CASES.items()),
    *(
        Target(case, "CUDA", "nvcc", 1.05)
        for case in ("roundtrip", "submit_inorder", *LOOP_CASES, *BARRIER_CASES)
    ),
    Target("graph_replay", "CUDA", "nvcc", 1.1),
    Target("matmul_tensor", "CUDA", "nvcc", 1.1),
    *(Target(case, "CUDA", "nvcc", limit) for case, limit in STREAM_CASES.items()),
    *(Target(case, "CUDA", "nvcc", 1.1) for case in DEVICE_CODE_CASES),
    *(Target(case + what, "g++", None, 15) for case in SCALING_CASES for what in ("", "_memory")),
]

# Each launch cost and kernel again, beside another release of oxSYCL.
BASELINE_TARGETS = [
    Target(case, ours, ours + BASELINE, 1.1)
    for case, ours in dict.fromkeys((target.case, target.ours) for target in TARGETS if target.peer)
    if not case.startswith("hello")
]


@dataclass
class Row:
    target: Target
    unit: str
    ours: float
    peer: float | None = None
    # Each round's, since a machine's speed drifts between rounds.
    ratios: tuple[float, ...] = ()

    @property
    def met(self) -> bool | None:
        if self.target.limit is None or (self.target.peer and not self.ratios):
            return None
        return (median(self.ratios) if self.ratios else self.ours) <= self.target.limit


def rows(results: Results) -> Iterator[Row]:
    def samples(target: Target, name: str | None) -> list[float]:
        parts = [results["values"].get(part, {}).get(name or "", []) for part in target.parts]
        return parts[0] if len(parts) == 1 else [geometric_mean(each) for each in zip(*parts)]

    compared = [target for target in BASELINE_TARGETS if samples(target, target.peer)]
    for target in TARGETS + compared:
        if ours := samples(target, target.ours):
            row = Row(target, results["units"][target.parts[0]], median(ours))
            if peer := samples(target, target.peer):
                row.peer, row.ratios = median(peer), tuple(a / b for a, b in zip(ours, peer))
            yield row


def number(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"


def table(results: Results) -> str:
    cells = [["Case", "Ours", "", "Peer", "", "Ratio (range)", "At most", "Met"]]
    for row in rows(results):
        target, ratio = row.target, ""
        if row.ratios:
            low, high = min(row.ratios), max(row.ratios)
            ratio = f"**{number(median(row.ratios))}** ({number(low)} to {number(high)})"
        cells.append([
            target.case,
            target.ours,
            f"{number(row.ours)} {row.unit}",
            target.peer or "",
            f"{number(row.peer)} {row.unit}" if row.peer else "absent" * bool(target.peer),
            ratio,
            f"{target.limit:g}" if target.limit else "",
            {True: "yes", False: "NO", None: ""}[row.met],
        ])
    widths = [max(map(len, column)) for column in zip(*cells)]
    cells.insert(1, ["-" * width for width in widths])
    lines = ("| " + " | ".join(map(str.ljust, line, widths)) + " |\n" for line in cells)
    return f"{results['hardware']}. Medians of {results['rounds']} rounds.\n\n{''.join(lines)}"


def chart(results: Results) -> str:
    """Each ratio as a bar from 1 on a logarithmic axis, with a mark at its limit."""
    shown = [row for row in rows(results) if row.ratios and row.target.limit]
    ratios = [1, *(value for r in shown for value in (median(r.ratios), r.target.limit or 1))]
    low, high = math.floor(math.log10(min(ratios) / 1.5)), math.ceil(math.log10(max(ratios) * 1.5))
    left, width, top, pitch = 290, 480, 50, 20
    bottom = top + pitch * len(shown)

    def x(ratio: float) -> float:
        return round(left + width * (math.log10(ratio) - low) / (high - low), 1)

    def text(at: float, y: float, anchor: str, words: str) -> str:
        return f'<text x="{at}" y="{y}" text-anchor="{anchor}">{words}</text>'

    title = "Our time over the peer's: less is better. A black mark is the target."
    shapes = ['<rect width="100%" height="100%" fill="white"/>', text(left, 18, "start", title)]
    for tick in (10.0**power for power in range(low, high + 1)):
        shapes.append(f'<path d="M{x(tick)} {top - 5}V{bottom}" stroke="#ccc"/>')
        shapes.append(text(x(tick), top - 10, "middle", f"{tick:g}"))
    for index, row in enumerate(shown):
        target, ratio, y = row.target, median(row.ratios), top + pitch * index
        colour = "#4c8fd0" if row.met else "#e08030"
        shapes += [
            text(left - 10, y + 13, "end", f"{target.case}: {target.ours} / {target.peer}"),
            f'<path d="M{x(1)} {y + 9}H{x(ratio)}" stroke="{colour}" stroke-width="13"/>',
            f'<path d="M{x(target.limit or 1)} {y}v18" stroke="black" stroke-width="2"/>',
            text(left + width + 15, y + 13, "start", number(ratio)),
        ]
    size = f'width="{left + width + 70}" height="{bottom + 10}"'
    font = 'font-family="sans-serif" font-size="12"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {size} {font}>', *shapes, "</svg>\n"])


def publish(results: Results) -> None:
    """Replaces the manual's CPU section, its GPU section or both, as the results allow."""
    page = ROOT / "docs/performance.md"
    for section, on_gpu in (("cpu", False), ("gpu", True)):
        values = {
            case: {
                name: v
                for name, v in names.items()
                if (name in ("CUDA", "nvcc")) == on_gpu and not name.endswith(BASELINE)
            }
            for case, names in results["values"].items()
        }
        if any(values.values()):
            part = results.copy()
            part["values"] = values
            (page.parent / f"performance-{section}.svg").write_text(chart(part))
            body = f"![The ratios below](performance-{section}.svg)\n\n{table(part)}"
            markers = re.compile(f"(<!-- {section} -->\n).*(<!-- /{section} -->)", re.S)
            page.write_text(markers.sub(lambda m: m[1] + body + m[2], page.read_text()))

#!/usr/bin/env python3
"""Everything that `make test` checks, with one total at the end."""

import os
import re
import subprocess
import sys
from collections.abc import Callable
from xml.etree import ElementTree

import lint
import run_tests
from toolkit import CORES, ROOT, Tally, Toolkit, describe, run

# `make test` installs these, so a run without one has gone wrong.
REQUIRED_BACKENDS = ["native_cpu", "opencl", "level_zero"]


def rust_tests() -> Tally:
    command = ("cargo", "test", "-q", "--locked", "--workspace", "--no-fail-fast")
    done = run(*command, cwd=ROOT, check=False, timeout=1200)
    totals = re.findall(r"test result: \w+\. (\d+) passed; (\d+) failed; (\d+) ignored", done.stdout)
    tally = sum((Tally(*map(int, total)) for total in totals), Tally())
    if done.returncode != 0:
        print(describe(done))
        tally.failed = max(tally.failed, 1)
    return tally


def programs() -> Tally:
    backends = list(dict.fromkeys(REQUIRED_BACKENDS + Toolkit.default().backends()))
    return run_tests.run_all(run_tests.Options(backends=backends))


def scenarios() -> Tally:
    report = ROOT / "build/scenarios.xml"
    report.unlink(missing_ok=True)
    command = ["pytest", "-q", f"-n{CORES}", "--dist=loadfile", f"--junitxml={report}"]
    status = subprocess.run(command, cwd=ROOT).returncode
    tally = Tally()
    for case in ElementTree.parse(report).iter("testcase") if report.exists() else ():
        outcomes = {child.tag for child in case}
        if outcomes & {"failure", "error"}:
            tally.failed += 1
        else:
            tally += Tally(skipped=1) if "skipped" in outcomes else Tally(passed=1)
    tally.failed = max(tally.failed, int(status != 0))
    return tally


def main() -> int:
    stages: dict[str, Callable[[], Tally]] = {
        "lint": lambda: lint.run_all([]),
        "Rust tests": rust_tests,
        "programs": programs,
        "scenarios": scenarios,
    }
    total = Tally()
    for name, stage in stages.items():
        print(f"== {name}", flush=True)
        start = os.times()
        tally = stage()
        _, _, user, system, wall = (now - then for now, then in zip(os.times(), start))
        print(f"== {name} took {wall:.0f} s, {user + system:.0f} s of CPU ({tally})", flush=True)
        total += tally
    return total.finish()


if __name__ == "__main__":
    sys.exit(main())

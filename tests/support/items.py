"""Turns test programs, Rust tests and lint checks into pytest items.

xdist gives all the items of a file to one worker. So a program is built once for all its backends,
and the Cargo commands, which all belong to Cargo.toml, never wait for each other's lock.
"""

import functools
import shlex
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import pytest

from scripts.toolkit import ROOT, Failure, Toolkit, validate_spirv
from tests.support import intel_gpu, lint, rust
from tests.support.programs import Program, is_program, read_programs

T = TypeVar("T")


def backends(config: pytest.Config) -> list[str]:
    """The backends to test. A backend that was asked for is listed even if it has no device."""
    required = config.option.require
    return config.option.backends or list(dict.fromkeys(required + Toolkit.default().backends()))


def once(action: Callable[[], T]) -> Callable[[], T]:
    """Remembers the result of a build, or its failure, for all the items that need it."""

    @functools.cache
    def outcome() -> T | Failure:
        try:
            return action()
        except Failure as failure:
            return failure

    def result() -> T:
        if isinstance(value := outcome(), Failure):
            raise value
        return value

    return result


class Check(pytest.Item):
    """An item that calls a function, and passes unless the function raises."""

    def __init__(self, *, action: Callable[[], object], **rest: Any):
        super().__init__(**rest)
        self.action = action

    def runtest(self) -> None:
        self.action()

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        if isinstance(excinfo.value, (Failure, OSError)):
            return str(excinfo.value)
        return super().repr_failure(excinfo, style)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"{self.path.name} {self.name}"


class CheckedFile(pytest.File):
    def collect(self) -> Iterator[Check]:
        options = self.config.option
        if not (options.export or options.prebuilt):
            for name, action in lint.checks(self.path):
                yield self.check("lint", name, action)
        if options.lint:
            return
        if is_program(self.path):
            for program in read_programs(self.path):
                if program.compiler in (options.compilers or [program.compiler]):
                    yield from self.program_checks(program)
        elif self.path == ROOT / "Cargo.toml" and not options.export:
            yield from self.rust_checks()

    def check(self, marker: str, name: str, action: Callable[[], object]) -> Check:
        item = Check.from_parent(self, name=name, action=action)
        item.add_marker(marker)
        return item

    def program_checks(self, program: Program) -> Iterator[Check]:
        options, toolkit = self.config.option, Toolkit.default()
        chosen = [name for name in program.backends if name in (*backends(self.config), "none")]
        executable = program.executable(options.export or (ROOT if options.prebuilt else ROOT / "build"))

        @once
        def build() -> None:
            flags = [*program.flags, *shlex.split(options.flags), *["-s"] * bool(options.export)]
            with tempfile.TemporaryDirectory() as images:
                if program.compiler == "oxsycl-c++":
                    flags.append(f"-fsycl-dump-device-code={images}")
                toolkit.build(program.compiler, [program.source], executable, flags, chosen)
                validate_spirv(Path(images))

        def export() -> None:
            build()
            toolkit.copy_sources(options.export, [program.source])

        def run_on(backend: str) -> None:
            if backend != "none" and not toolkit.has(backend):
                raise Failure(f"no device for {backend}; oxsycl-ls --verbose says why")
            if not options.prebuilt:
                build()
            elif not executable.exists():
                raise Failure(f"{executable} was not exported")
            if (reason := program.run(toolkit, executable, backend, options.program_timeout)) is not None:
                pytest.skip(reason)

        def build_for_intel_gpu(backend: str) -> None:
            if (driver := intel_gpu.folder()) is None:
                pytest.skip("Intel's GPU driver is installed only on Debian 12")
            build()
            intel_gpu.build_kernels(toolkit, driver, executable, backend, program.env)

        is_local = not (options.export or options.prebuilt)
        for backend in chosen:
            action = export if options.export else partial(run_on, backend)
            yield self.check("program", f"{program.compiler}-{backend}", action)
            if is_local and program.compiler == "oxsycl-c++" and backend in intel_gpu.BACKENDS:
                yield self.check("intel_gpu", f"intel-gpu-{backend}", partial(build_for_intel_gpu, backend))

    def rust_checks(self) -> Iterator[Check]:
        @once
        def built() -> list[rust.BuiltTest]:
            # Building only the selected packages spares a test of the library the need for LLVM.
            selected = set(self.session.items)
            packages = {test.package for item, test in items.items() if item in selected}
            return rust.build(None if rest in selected else sorted(packages))

        def run(test: rust.RustTest) -> None:
            if not any([match.run() for match in built() if match.is_for(test)]):
                pytest.skip("`#[ignore]` or `#[cfg]` leaves it out")

        items = {
            self.check("rust", f"{test.source.relative_to(ROOT)}-{test.function}", partial(run, test)): test
            for test in rust.find_tests()
        }
        rest = self.check("rust", "generated-and-doc-tests", lambda: rust.run_the_rest(built()))
        yield from (*items, rest)

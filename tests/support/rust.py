"""The Rust tests. They are found by reading the sources, so collecting them builds nothing."""

import json
import re
import tomllib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from scripts.check.imports import tokens
from scripts.toolkit import ROOT, Failure, describe, run

TIMEOUT = 1200


@dataclass(frozen=True)
class RustTest:
    package: Path
    source: Path
    function: str


@dataclass(frozen=True)
class BuiltTest:
    """A test as its executable lists it. `name` includes the modules around the function."""

    package: Path
    executable: Path
    name: str

    def is_for(self, test: RustTest) -> bool:
        return (self.package, self.name.split("::")[-1]) == (test.package, test.function)

    def run(self) -> bool:
        """Runs the test as Cargo would. Returns false if it is marked `#[ignore]`."""
        env = {"CARGO_MANIFEST_DIR": str(self.package)}
        done = run(self.executable, "--exact", self.name, cwd=self.package, env=env, timeout=TIMEOUT)
        if " 1 passed;" not in done.stdout and " 1 ignored;" not in done.stdout:
            raise Failure(f"the test gave no result: {describe(done)}")
        return " 1 passed;" in done.stdout


def find_tests() -> Iterator[RustTest]:
    for package in (ROOT, *sorted(manifest.parent for manifest in ROOT.glob("crates/*/Cargo.toml"))):
        for source in sorted(package.glob("src/**/*.rs" if package == ROOT else "**/*.rs")):
            if "#[test]" in (text := source.read_text()):
                code = " ".join(token.text for token in tokens(text))
                for function in re.findall(r"# \[ test \] .*?\bfn (\w+)", code):
                    yield RustTest(package, source, function)


def build(packages: Iterable[Path] | None) -> list[BuiltTest]:
    """Builds the tests of these packages, or of the whole workspace."""
    manifests = (tomllib.loads((package / "Cargo.toml").read_text()) for package in packages or ())
    chosen = [f"--package={manifest['package']['name']}" for manifest in manifests] or ["--workspace"]
    command = ("cargo", "test", "-q", "--locked", "--no-run", "--message-format=json-render-diagnostics")
    built = []
    for message in map(json.loads, run(*command, *chosen, cwd=ROOT, timeout=TIMEOUT).stdout.splitlines()):
        if message.get("executable") and message["profile"]["test"]:
            package, executable = Path(message["manifest_path"]).parent, Path(message["executable"])
            names = re.findall(r"^(.*): test$", run(executable, "--list").stdout, re.M)
            built += [BuiltTest(package, executable, name) for name in names]
    return built


def run_the_rest(built: list[BuiltTest]) -> None:
    """Runs what `find_tests` cannot see: tests that a macro makes, and those in documentation."""
    found = list(find_tests())
    for test in built:
        if not any(map(test.is_for, found)):
            test.run()
    run("cargo", "test", "-q", "--locked", "--workspace", "--doc", cwd=ROOT, timeout=TIMEOUT)

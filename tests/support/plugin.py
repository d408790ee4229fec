"""The suite's command-line options, its collection, and its last line."""

import os
import shutil
import tempfile
from importlib.metadata import distribution
from pathlib import Path

import pytest

from scripts.toolkit import BACKENDS, ROOT, Toolkit
from tests.support.items import CheckedFile

# An exported folder carries pytest, so that the other machine needs only Python.
RUNNER = ("pytest", "pluggy", "iniconfig", "packaging", "pygments", "pytest-xdist", "execnet")


def pytest_addoption(parser: pytest.Parser) -> None:
    def names(text: str) -> list[str]:
        return text.split(",")

    def path(text: str) -> Path:
        return Path(text).absolute()

    add = parser.getgroup("oxsycl", "oxSYCL (write each as --option=value)").addoption
    add("--prefix", type=path, help="the oxSYCL to test; default: $OXSYCL_TEST_PREFIX, or build/prefix")
    add("--backends", type=names, help="only these, which must be present; default: all present")
    add("--require", type=names, default=[], help="backends that must be among those present")
    add("--compilers", type=names, help="only these")
    add("--flags", default="", help="more compiler flags for the programs, as in --flags=-O0")
    add("--program-timeout", type=float, default=120, help="seconds for each run of a program")
    add("--lint", action="store_true", help="only the formatters and linters, which need no build")
    add("--export", type=path, metavar="DIR", help="only build the programs, for another machine")
    add("--prebuilt", action="store_true", help="in an exported folder: run its programs")


def pytest_configure(config: pytest.Config) -> None:
    options = config.option
    if unknown := {*(options.backends or ()), *options.require} - set(BACKENDS):
        raise pytest.UsageError(f"unknown backends {sorted(unknown)}; choose from {', '.join(BACKENDS)}")
    if prefix := Toolkit.exported().prefix if options.prebuilt else options.prefix:
        os.environ["OXSYCL_TEST_PREFIX"] = str(prefix)
    # Links and programs neither fill the user's own cache nor depend on its settings.
    cache = tempfile.TemporaryDirectory(prefix="oxsycl-tests-")
    config.add_cleanup(cache.cleanup)
    os.environ["XDG_CACHE_HOME"] = cache.name
    for setting in ("SYCL_CACHE_DIR", "SYCL_CACHE_PERSISTENT", "OXSYCL_CACHE_MAX_BYTES"):
        os.environ.pop(setting, None)


def pytest_sessionstart(session: pytest.Session) -> None:
    options, toolkit = session.config.option, Toolkit.default()
    if not (options.lint or toolkit.library.exists()):
        raise pytest.UsageError(f"{toolkit.library} is missing; run `make`, or give --prefix=DIR")
    if options.export and not hasattr(session.config, "workerinput"):
        runner = [ROOT / "pyproject.toml", ROOT / "tests/__init__.py", *ROOT.glob("tests/support/*.py")]
        toolkit.export(options.export, runner)
        for package in map(distribution, RUNNER):
            for file in package.files or ():
                if file.parts[0] != ".." and file.suffix != ".pyc":
                    (options.export / file).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copy(file.locate(), options.export / file)


def pytest_ignore_collect(collection_path: Path, config: pytest.Config) -> bool | None:
    options = config.option
    without_scenarios = options.lint or options.export or options.prebuilt
    return True if without_scenarios and collection_path.suffix == ".py" else None


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> CheckedFile | None:
    if file_path.suffix in (".c", ".h", ".cpp", ".hpp", ".toml") or file_path.name == ".clang-format":
        return CheckedFile.from_parent(parent, path=file_path)
    return None


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    """Applies --backends and --compilers to the scenarios that take either as a parameter."""
    chosen = {"backend": config.option.backends, "compiler": config.option.compilers}

    def is_wanted(item: pytest.Item) -> bool:
        given = item.callspec.params if hasattr(item, "callspec") else {}
        return all(given[key] in names for key, names in chosen.items() if names and key in given)

    config.hook.pytest_deselected(items=[item for item in items if not is_wanted(item)])
    items[:] = filter(is_wanted, items)


def pytest_unconfigure(config: pytest.Config) -> None:
    """Ends the output with the totals, in a form that does not depend on the outcome."""
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter is None or not reporter.stats or config.option.collectonly or hasattr(config, "workerinput"):
        return

    def count(*outcomes: str) -> int:
        return sum(len(reporter.stats.get(outcome, ())) for outcome in outcomes)

    passed, failed = count("passed", "xpassed"), count("failed", "error")
    reporter.write_line(f"{passed} passed, {failed} failed, {count('skipped', 'xfailed')} skipped")

"""Failures that the Level Zero test driver injects. It aborts on a leak or an early destroy."""

import re

import pytest

from scripts.toolkit import ROOT

OUT_OF_MEMORY = "0x70000003"
DEVICE_LOST = "0x70000001"


@pytest.fixture(scope="module")
def fail(toolkit, tmp_path_factory):
    """fail(call, nth, result) runs the program with that call failing, and returns what it said."""
    if not toolkit.has("level_zero"):
        pytest.skip("no Level Zero device")
    source = ROOT / "tests/runtime/drivers/survives_failures.cpp"
    program = toolkit.build("oxsycl-c++", [source], tmp_path_factory.mktemp("ze") / "survives")

    def fail(call, nth, result):
        env = {
            "ONEAPI_DEVICE_SELECTOR": "level_zero:*;native_cpu:*",
            "ZE_TEST_FAIL": f"{call} {nth} {result}",
            "ZE_TEST_COUNT_LIVE": "1",
            "SYCL_CACHE_PERSISTENT": "0",
        }
        done = toolkit.run_on("native_cpu", program, env=env)
        assert done.stdout.endswith("ok\n")
        assert not re.search(r"live Level Zero objects: [1-9]", done.stderr), done.stderr
        return done.stdout + done.stderr

    if "live Level Zero objects" not in fail("none", 1, 0):
        pytest.skip("the device is a real one")
    return fail


def test_no_failure_gives_no_error(fail):
    assert fail("none", 1, 0).startswith("0 errors")


@pytest.mark.parametrize(
    "call,nth,result,name",
    [
        ("zeMemAllocDevice", 2, OUT_OF_MEMORY, "OUT_OF_DEVICE_MEMORY"),
        ("zeMemAllocHost", 1, OUT_OF_MEMORY, "OUT_OF_DEVICE_MEMORY"),
        ("zeEventCreate", 2, OUT_OF_MEMORY, "OUT_OF_DEVICE_MEMORY"),
        ("zeKernelCreate", 1, OUT_OF_MEMORY, "OUT_OF_DEVICE_MEMORY"),
        ("zeCommandListCreateImmediate", 2, OUT_OF_MEMORY, "OUT_OF_DEVICE_MEMORY"),
        ("zeCommandListAppendLaunchKernel", 1, OUT_OF_MEMORY, "OUT_OF_DEVICE_MEMORY"),
        ("zeCommandListAppendLaunchKernel", 1, DEVICE_LOST, "DEVICE_LOST"),
        ("zeCommandListAppendMemoryCopy", 1, DEVICE_LOST, "DEVICE_LOST"),
        ("zeCommandListAppendMemoryCopy", 2, DEVICE_LOST, "DEVICE_LOST"),
        ("zeEventHostSynchronize", 1, DEVICE_LOST, "DEVICE_LOST"),
    ],
)
def test_error_names_the_native_call(fail, call, nth, result, name):
    assert f"{call} failed with ZE_RESULT_ERROR_{name}" in fail(call, nth, result)


def test_each_call_can_fail_in_turn(fail):
    nth = 1
    while "injected a failure" in fail("*", nth, OUT_OF_MEMORY):
        nth += 1
    assert nth > 40


@pytest.fixture(scope="module")
def rules(toolkit, tmp_path_factory):
    source = ROOT / "tests/runtime/drivers/level_zero_rules.c"
    return toolkit.build("gcc", [source], tmp_path_factory.mktemp("ze") / "rules")


@pytest.mark.usefixtures("fail")
@pytest.mark.parametrize(
    "rule,env",
    [
        ("patterns", {}),
        ("failed-wait", {"ZE_TEST_FAIL": f"zeEventHostSynchronize 1 {OUT_OF_MEMORY}"}),
        ("limit", {}),
        ("free-memory", {"ZES_ENABLE_SYSMAN": "1"}),
    ],
)
def test_rule_is_kept(toolkit, rules, rule, env):
    done = toolkit.run_on("level_zero", rules, rule, env={"ZE_TEST_HOLD": "1", **env})
    assert done.stdout == "ok\n"

"""oxsycl-c++ compares each function object's layout in the host pass and the device passes."""

import pytest

from scripts.toolkit import run

# No text here names a device pass. It is far quicker to compile than <sycl/sycl.hpp>.
SOURCE = """
    #include <sycl/detail/launch/kernel_entry.hpp>
    #define PASTE(a, b) a##b
    #define SAME(...) __VA_ARGS__
    #if PASTE(__SYCL_DEVICE, _ONLY__)
    #define PICK(host, device) device
    #else
    #define PICK(host, device) host
    #endif
    template <class F> struct Body {
      static constexpr oxsycl_shape shape = OXSYCL_SHAPE_SINGLE_TASK;
      static constexpr int dimensions = 1;
      using functor = F;
      F f;
      void operator()() const { f(); }
    };
    template <class Name, class F> void launch(int, F) { sycl::detail::image_name<Name, Body<F>>(); }

    struct Bits { unsigned low : PICK(3, 4), high : 4; void operator()() const {} };
    // Under -g, Clang describes such a class only where its constructor is defined.
    struct Elsewhere { Elsewhere(); PICK(int, float) value; };
    struct Sound { Sound(); int value; };
    struct Sanitized {
    #if __has_feature(address_sanitizer)
      int canary, value;
    #else
      int value, spare;
    #endif
    };

    void launch_all(long *out, long first, long second, Elsewhere odd, Sound sound, Sanitized guarded) {
      launch<class Swapped>(0, [=] { *out = PICK(first, second); });
      launch<class Narrower>(0, Bits{});
      launch<class Retyped>(0, [=] { *out = odd.value; });
      launch<class Guarded>(0, [=] { *out = guarded.value; });
      launch<class AfterMacro>(SAME(0
                                    + 0), [=] { *out = sound.value; });
      SAME(launch<class InMacro>(0,
                                 [=] { *out = first; }));
      launch<class AfterComment>(0 /* over two
                                      lines */, [=] { *out = second; });
    }
    """


@pytest.mark.parametrize(
    "flags", ["-O2", "-g", "-g1 -fsanitize=address", "-O1 -fsanitize=address", "-flto", "-S"]
)
def test_layouts_are_always_compared(toolkit, write, flags):
    source = write("layouts.cpp", SOURCE)
    done = run(toolkit.driver, "-c", *flags.split(), source, "-o", source.with_suffix(".o"))
    differing = ["Swapped", "Narrower", "Retyped"]
    warned = [line.split("'")[1].rpartition("::")[2] for line in done.stderr.splitlines()]
    # The pass for native_cpu is sanitized like the host's, and the one for spir64 is not.
    assert warned == differing * 2 + ["Guarded"] * ("address" in flags)
    assert "'first' (long, 8 bytes at offset 8) on the host, but 'second'" in done.stderr


@pytest.mark.parametrize("has_kernels", [True, False])
def test_the_comparison_leaves_nothing_in_the_object(toolkit, write, has_kernels):
    source = write("layouts.cpp", SOURCE if has_kernels else SOURCE.split("void launch_all")[0] + "int x;")
    for flag in ["-g0", "-g"]:
        run(toolkit.driver, "-c", flag, "-fsycl-targets=native_cpu", source, "-o", source.with_suffix(".o"))
        sections = run("readelf", "-SW", source.with_suffix(".o")).stdout
        assert ".llvmbc" not in sections and (".debug_" in sections) == (flag == "-g")

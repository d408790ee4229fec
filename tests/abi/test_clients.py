"""One library serves either C++ standard library, even both in one process, and Python."""

import sys

from scripts.toolkit import ROOT, run

CLIENT = """
    #include "check.hpp"
    #include <stdexcept>
    #include <vector>

    extern "C" void NAME() {
      std::string caught;
      sycl::queue q([&](const sycl::exception_list &errors) {
        try { std::rethrow_exception(*errors.begin()); }
        catch (const std::runtime_error &e) { caught = e.what(); }
      });
      CHECK(!q.get_device().get_info<sycl::info::device::name>().empty());
      std::vector<int> v(100, 1);
      {
        sycl::buffer b(v);
        q.submit([&](sycl::handler &h) {
          sycl::accessor a(b, h);
          h.parallel_for(100, [=](sycl::id<1> i) { a[i] += int(i); });
        });
      }
      CHECK(v[99] == 100);
      q.submit([](sycl::handler &h) { h.host_task([] { throw std::runtime_error("mine"); }); });
      q.wait_and_throw();
      CHECK(caught == "mine");
      CHECK_THROWS([&] { q.parallel_for(sycl::nd_range<1>(3, 2), [](auto) {}); },
                   sycl::errc::nd_range, {});
    }
"""


def test_gcc_and_clang_clients(toolkit, tmp_path, write):
    """Each is a library of its own, which a C99 program loads beside the other."""
    source = write("client.cpp", CLIENT)
    common = ["-shared", "-fPIC", "-fvisibility-inlines-hidden", "-DNAME=run", f"-I{ROOT / 'tests/support'}"]
    gcc = toolkit.build("g++", [source], tmp_path / "gcc.so", common)
    clang = toolkit.build("clang++-22", [source], tmp_path / "clang.so", [*common, "-stdlib=libc++"])
    assert "libc++" not in run("ldd", gcc).stdout and "libstdc++" not in run("ldd", clang).stdout
    loader = write("loader.c", """
        #include <dlfcn.h>
        #include <oxsycl/oxsycl.h>
        int main(int argc, char **argv) {
          oxsycl_queue *queue;
          if (oxsycl_queue_create(NULL, &queue)) return 1;
          for (int i = 1; i < argc; ++i) {
            void *client = dlopen(argv[i], RTLD_NOW), (*run)(void);
            if (!client) return 1;
            *(void **)&run = dlsym(client, "run");
            run();
          }
          return oxsycl_queue_wait(queue) != NULL;
        }
    """)
    program = toolkit.build("gcc", [loader], tmp_path / "loader", ["-pedantic-errors", "-ldl"])
    assert toolkit.run_on("native_cpu", program, gcc, clang).stderr.count("created on") == 3


def test_an_exception_leaves_a_library_with_hidden_symbols(toolkit, tmp_path, write):
    source = write("both.cpp", """
        #include <sycl/sycl.hpp>
        __attribute__((visibility("default"))) void complain();
        #ifdef LIBRARY
        void complain() { throw sycl::exception(sycl::errc::build); }
        #else
        int main() try { complain(); return 1; } catch (const sycl::exception &e) { return e.code() != sycl::errc::build; }
        #endif
    """)
    flags = ["-O0", "-stdlib=libc++", "-fvisibility=hidden"]
    library = toolkit.build("clang++-22", [source], tmp_path / "lib.so", [*flags, "-shared", "-fPIC", "-DLIBRARY"])
    run(toolkit.build("clang++-22", [source, library], tmp_path / "main", flags))
    shared = run("nm", "--dynamic", "--defined-only", "--demangle", library).stdout.splitlines()
    assert all("[abi:libcxx]" in line for line in shared if "sycl::" in line)


def test_python_client(toolkit, write):
    script = write("client.py", """
        import sys
        from ctypes import CDLL, Structure, byref, sizeof
        from ctypes import c_char_p, c_int, c_size_t, c_void_p

        library = CDLL(sys.argv[1])
        library.oxsycl_error_get_message.restype = c_char_p

        def call(name, *arguments):
            function = library["oxsycl_" + name]
            function.restype = c_void_p
            if error := function(*arguments):
                raise RuntimeError(library.oxsycl_error_get_message(c_void_p(error)).decode())

        def make(name, *arguments):
            call(name, *arguments, byref(result := c_void_p()))
            return result

        class Source(Structure):
            _fields_ = [("struct_size", c_size_t), ("source", c_char_p), ("rest", c_size_t * 3)]

        OPENCL_C, SHARED, RANGE, POINTER = 1, 2, 1, 1
        code = b"kernel void square(global int *v) { int i = get_global_id(0); v[i] = i * i; }"
        queue = make("queue_create", None)
        context, device = make("queue_get_context", queue), make("queue_get_device", queue)
        source = make("bundle_create_from_source", context, OPENCL_C, byref(Source(sizeof(Source), code)))
        kernel = make("bundle_get_kernel", make("bundle_build", source, None), b"square")
        values = make("usm_allocate", context, device, SHARED, c_size_t(32), c_size_t(0))
        handler = make("handler_create", queue)
        call("handler_set_kernel", handler, kernel)
        call("handler_set_range", handler, RANGE, 1, byref(c_size_t(8)), None, None)
        call("handler_set_argument", handler, c_size_t(0), POINTER, values, c_size_t(0))
        call("event_wait", make("handler_submit", handler))
        print(list((c_int * 8).from_address(values.value)))
    """)
    done = toolkit.run_on("opencl", sys.executable, script, toolkit.library)
    assert done.stdout == "[0, 1, 4, 9, 16, 25, 36, 49]\n"

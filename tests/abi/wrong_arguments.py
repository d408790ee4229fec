"""Calls every function of the C API with a null or a wrong handle, and with each pointer null."""

import ctypes
import re
import sys
from ctypes import byref, c_char_p, c_size_t, c_void_p
from pathlib import Path

library = ctypes.CDLL(sys.argv[1])
library.oxsycl_error_get_message.restype = c_char_p
header = re.sub(r"//.*", "", Path(sys.argv[2]).read_text())
HANDLES = set(re.findall(r"typedef struct oxsycl_(\w+) oxsycl_\1;", header))
FUNCTIONS = re.findall(r"^struct oxsycl_error \*oxsycl_(\w+)\((.*?)\);", header, re.M | re.S)
# The header says of each that it may be null.
OPTIONAL = {
    ("usm_allocate", "device"),
    ("context_get_default_memory_pool", "device"),
    ("graph_end_recording", "queue"),
    ("buffer_import", "available"),
    ("kernel_import", "bundle"),
    ("bundle_has_kernel_id", "device"),
    ("device_image_has_kernel", "device"),
}


class Owned(ctypes.Structure):
    _fields_ = [("data", c_void_p), ("destroy", c_void_p)]


def attempt(name, *arguments):
    """The error's message, or None."""
    function = library["oxsycl_" + name]
    function.restype = c_void_p
    error = function(*arguments)
    return error and library.oxsycl_error_get_message(c_void_p(error)).decode()


def make(name, *arguments):
    message = attempt(name, *arguments, byref(result := c_void_p()))
    assert message is None, message
    return result


def struct(*fields):
    """Its size, those fields, and zeros. An array that is all zeros can be had with no fields."""
    words = (c_size_t * 32)(0, *fields)
    words[0] = ctypes.sizeof(words)
    return words


def address(value):
    return ctypes.cast(value, c_void_p).value


idle = ctypes.CFUNCTYPE(None, c_void_p, c_void_p)(lambda arguments, chunk: None)
name = c_char_p(b"idle")
make("kernel_register", struct(address(name), 0, address(idle)))
device = make("device_select_default")


def handles():
    """One of each kind, and new where a call could use it up."""
    made = {"device": device, "platform": make("device_get_platform", device)}
    made["queue"] = make("queue_create", None)
    made["context"] = context = make("queue_get_context", made["queue"])
    made["handler"] = make("handler_create", made["queue"])
    made["event"] = make("event_create_completed")
    made["buffer"] = make("buffer_create", struct(64))
    made["accessor"] = make("accessor_create", made["buffer"], 0, c_size_t(0))
    made["memory_pool"] = make("context_get_default_memory_pool", context, None, 0)
    made["graph"] = make("graph_create", context, device, c_size_t(0))
    made["executable_graph"] = make("graph_finalize", made["graph"], c_size_t(0))
    made["dynamic_parameter"] = make("dynamic_parameter_create", 1, None, c_size_t(0))
    made["kernel_id"] = make("kernel_id_find", None, None, name)
    made["bundle"] = make("bundle_create", struct(context.value), 2)
    made["kernel"] = make("bundle_get_kernel_by_id", made["bundle"], made["kernel_id"])
    images = ctypes.POINTER(c_void_p)()
    make("bundle_get_images", made["bundle"], byref(images))
    made["device_image"] = c_void_p(images[0])
    assert set(made) == HANDLES - {"error"}
    return made


def handle_kind(declaration):
    match = re.fullmatch(r"(?:const )?struct oxsycl_(\w+) \*\w+", declaration)
    return match[1] if match and match[1] in HANDLES else None


def plausible(declaration, made):
    if kind := handle_kind(declaration):
        return made[kind]
    if "struct oxsycl_owned" in declaration:
        return Owned()
    if re.fullmatch(r"const struct \w+ \*\w+", declaration):
        return struct()
    return (c_size_t * 32)() if "*" in declaration else c_size_t(0)


calls = 0
for function, parameters in FUNCTIONS:
    declarations = [part.strip() for part in parameters.split(",")]
    for index, declaration in enumerate(declarations):
        kind, parameter = handle_kind(declaration), re.search(r"\w+$", declaration)[0]
        for wrong in ["null", "kind"][: ("*" in declaration) + bool(kind)]:
            made = handles()
            arguments = [plausible(each, made) for each in declarations]
            arguments[index] = None if wrong == "null" else made["queue" if kind == "event" else "event"]
            print(function, parameter, wrong, file=sys.stderr, flush=True)
            message = attempt(function, *arguments)
            calls += 1
            if message and "a bug in oxSYCL" in message:
                print(f"{function}: {message}")
            if kind and not message and not (wrong == "null" and (function, parameter) in OPTIONAL):
                print(f"{function} took a {wrong} `{parameter}`")
print(f"{calls} calls" if calls < 300 else "ok")

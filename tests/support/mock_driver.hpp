// Calls the functions through which a mock driver tells what it has seen.
#pragma once

#include "check.hpp"

#include <dlfcn.h>

namespace mock {

template <class Result, class... Args>
Result call(const char *library, const char *name, Args... args) {
  void *const function = dlsym(dlopen(library, RTLD_NOW), name);
  CHECK(function != nullptr);
  return reinterpret_cast<Result (*)(Args...)>(function)(args...);
}

inline size_t ask_cuda(const char *name) { return call<size_t>("libcuda.so.1", name); }

} // namespace mock

// Built several times, under the name NAME. With USES_SYCL it includes the SYCL headers.
#include "witness.hpp"

#ifdef USES_SYCL
#include <sycl/sycl.hpp>
#endif

namespace {
const Witness at_load;
}

// Makes the library's object of this number, which calls `last_wish` as it dies.
extern "C" void NAME(int number, void (*last_wish)()) {
  if (number == 1) {
    static const Witness first(last_wish);
  } else {
    static const Witness second(last_wish);
  }
}

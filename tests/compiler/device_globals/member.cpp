// An archive member that only kernels need.
#include "shared.hpp"

device_global<int[2]> from_archive{1000, 2000};

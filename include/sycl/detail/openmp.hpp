// Under -fopenmp, oxsycl-c++ starts each pass that does not compile OpenMP with this header, so
// that they all see the same source as the host pass.
#pragma once

// Once the macro is defined, <omp.h> has pragmas that only a compiler with OpenMP understands.
#if __has_include(<omp.h>)
#include <omp.h>
#endif

#ifndef _OPENMP
#define _OPENMP 202011
#endif

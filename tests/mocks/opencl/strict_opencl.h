// What a program can ask strict_opencl.c.
#ifndef STRICT_OPENCL_H
#define STRICT_OPENCL_H

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdbool.h>

// Whether a status query has said "complete" with no wait since, so that writes may be unseen.
bool strict_opencl_only_polled(void);

#endif

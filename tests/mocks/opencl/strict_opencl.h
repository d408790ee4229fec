// What a program can ask strict_opencl.c.
#ifndef STRICT_OPENCL_H
#define STRICT_OPENCL_H

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdbool.h>

// Whether a status query has said "complete" with no wait since, so that writes may be unseen.
bool strict_opencl_only_polled(void);

// Whether the out-of-order queue has had a barrier since the last kernel.
bool strict_opencl_is_after_barrier(void);

// The CL_QUEUE_PRIORITY_KHR of the queue that the library made last, or 0 if it gave none.
unsigned strict_opencl_latest_priority(void);

#endif

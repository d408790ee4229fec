// Preloaded, it takes /proc/self/cgroup and /proc/self/mountinfo from the folder OTHER_PROC names.
#define _GNU_SOURCE
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int open64(const char *path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const int mode = (flags & O_CREAT) != 0 ? va_arg(rest, int) : 0;
  va_end(rest);
  char other[PATH_MAX];
  if (strcmp(path, "/proc/self/cgroup") == 0 || strcmp(path, "/proc/self/mountinfo") == 0) {
    snprintf(other, sizeof other, "%s%s", getenv("OTHER_PROC"), strrchr(path, '/'));
    path = other;
  }
  return openat(AT_FDCWD, path, flags, mode);
}

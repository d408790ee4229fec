// For LD_PRELOAD. Makes the disk under the cache's partial files behave as $BAD_DISK says:
// `read-only`, `full` after half an entry, or `fatal`, which kills the writer at that point.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static int partial_file = -1;

static int disk_is(const char *state) {
  const char *setting = getenv("BAD_DISK");
  return setting != NULL && strcmp(setting, state) == 0;
}

int open64(const char *path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const int creates = (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE;
  const int mode = creates ? va_arg(rest, int) : 0;
  va_end(rest);
  const int is_partial = creates && strstr(path, ".partial") != NULL;
  if (is_partial && disk_is("read-only")) {
    errno = EROFS;
    return -1;
  }
  const int file = (int)syscall(SYS_openat, AT_FDCWD, path, flags, mode);
  if (is_partial) partial_file = file;
  return file;
}

ssize_t write(int file, const void *bytes, size_t size) {
  if (file != partial_file) return syscall(SYS_write, file, bytes, size);
  partial_file = -1;
  syscall(SYS_write, file, bytes, size / 2);
  if (disk_is("fatal")) raise(SIGKILL);
  errno = ENOSPC;
  return -1;
}

// Usage: measure name command... Prints the command's time from start to exit, and its peak memory.
// A child's peak includes its parent's, which is why a script cannot do this itself.
#define _DEFAULT_SOURCE
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double milliseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return 1e3 * (double)now.tv_sec + 1e-6 * (double)now.tv_nsec;
}

int main(int argc, char **argv) {
  if (argc < 3) return 2;
  const double start = milliseconds();
  const pid_t child = fork();
  if (child == 0) {
    execvp(argv[2], argv + 2);
    perror(argv[2]);
    _exit(127);
  }
  int status;
  struct rusage usage;
  if (child < 0 || wait4(child, &status, 0, &usage) < 0 || status != 0) return 1;
  printf("%s %f ms\n", argv[1], milliseconds() - start);
  printf("%s_memory %f MiB\n", argv[1], (double)usage.ru_maxrss / 1024);
  return 0;
}

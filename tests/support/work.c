/* Known amounts of work, in a cgroup unless that is `-`.
 *   work CGROUP spin MS      uses that much CPU time without sleeping
 *   work CGROUP fault N      makes N page faults, half of them in a thread of a child
 *   work CGROUP await N      the same, after a line of input
 *   work - visit 0 CGROUP...    keeps a task in each that wakes every 50 ms
 *   work CGROUP bounce N CGROUP2    passes a byte back and forth N times on CPU 0, and prints the nanoseconds a switch */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static void join(const char *cgroup) {
  char path[4200];
  if (strcmp(cgroup, "-") == 0) return;
  snprintf(path, sizeof path, "%s/cgroup.procs", cgroup);
  FILE *procs = fopen(path, "w");
  if (!procs || fputs("0", procs) < 0 || fclose(procs) != 0) exit(1);
  usleep(1000);
}

static double seconds(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return time.tv_sec + time.tv_nsec * 1e-9;
}

static void *fault(void *pages) {
  size_t page = getpagesize(), bytes = (size_t)pages * page;
  volatile char *start = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  madvise((void *)start, bytes, MADV_NOHUGEPAGE);
  for (size_t at = 0; at < bytes; at += page) start[at] = 1;
  return NULL;
}

static void bounce(long rounds, const char *other) {
  cpu_set_t first = {{1}};
  int there[2], back[2];
  char byte = 0;
  if (sched_setaffinity(0, sizeof first, &first) || pipe(there) || pipe(back)) exit(1);
  if (fork() == 0) {
    join(other);
    close(there[1]);
    while (read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1) {}
    exit(0);
  }
  double began = 0;
  for (long round = -1; round < rounds; round++) {
    if (round == 0) began = seconds(CLOCK_MONOTONIC);
    if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1) exit(1);
  }
  printf("%f\n", (seconds(CLOCK_MONOTONIC) - began) * 1e9 / rounds / 2);
  close(there[1]);
}

int main(int argc, char **argv) {
  if (argc < 4) return 2;
  long amount = atol(argv[3]);
  pthread_t thread;
  join(argv[1]);
  if (strcmp(argv[2], "spin") == 0) {
    while (seconds(CLOCK_PROCESS_CPUTIME_ID) * 1000 < amount)
      for (volatile int turn = 0; turn < 100000; turn++) {}
  } else if (strcmp(argv[2], "visit") == 0) {
    for (int index = 4; index < argc; index++) {
      if (fork() != 0) continue;
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      for (join(argv[index]);;) usleep(50000);
    }
  } else if (strcmp(argv[2], "bounce") == 0) {
    bounce(amount, argv[4]);
  } else {
    if (strcmp(argv[2], "await") == 0) getchar();
    if (fork() != 0) fault((void *)(amount / 2));
    else return pthread_create(&thread, NULL, fault, (void *)(amount / 2)) || pthread_join(thread, NULL);
  }
  wait(NULL);
  return 0;
}

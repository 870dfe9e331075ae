// Helpers for the emulated machine.
//   guest loop N    runs 2 N instructions in user mode
//   guest pin N     holds N general counters of CPU 0 until it is killed
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { STALL_FRONTEND = 0x23 };

int main(int argc, char **argv) {
  if (argc != 3) return 2;
  unsigned long count = strtoul(argv[2], NULL, 10);
  if (strcmp(argv[1], "loop") == 0) {
    __asm__ volatile("1: subs %0, %0, #1\n b.ne 1b" : "+r"(count) : : "cc");
    return 0;
  }
  struct perf_event_attr attr = {.type = PERF_TYPE_RAW, .size = sizeof attr, .config = STALL_FRONTEND, .pinned = 1};
  while (count--) {
    if (syscall(SYS_perf_event_open, &attr, -1, 0, -1, 0) < 0) {
      perror("perf_event_open");
      return 1;
    }
  }
  return pause();
}

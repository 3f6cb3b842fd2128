// case: waiting clean
// case: done lost site=submit_read count=1
// waiting  A request that is in flight at exit is held by the kernel, as the data of an epoll event is.
// done     The program has taken its completion, and the entries that are left in the queues hold nothing.
#include <linux/io_uring.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../wipe_stack.h"

static __attribute__((noinline)) int submit_read(int completes) {
  struct io_uring_params p = {0};
  int ends[2];
  const int ring = syscall(SYS_io_uring_setup, 4, &p);
  if (ring < 0 || pipe(ends) || (completes && write(ends[1], "x", 1) != 1)) return 99;
  char* queues = mmap(0, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQ_RING);
  struct io_uring_sqe* entry = mmap(0, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQES);
  const unsigned long request = (unsigned long)malloc(500);
  *entry =
      (struct io_uring_sqe){.opcode = IORING_OP_READ, .fd = ends[0], .addr = request, .len = 500, .user_data = request};
  *(unsigned*)(queues + p.sq_off.tail) = 1;
  if (syscall(SYS_io_uring_enter, ring, 1, completes, completes ? IORING_ENTER_GETEVENTS : 0, 0, 0) != 1) return 99;
  *(unsigned*)(queues + p.cq_off.head) = completes;
  return 0;
}

int main(int argc, char** argv) {
  const int status = submit_read(!strcmp(argv[argc - 1], "done"));
  wipe_stack();
  return status;
}

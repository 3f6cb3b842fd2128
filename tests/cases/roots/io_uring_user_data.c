// A request that is in flight at exit is held by the kernel, as the data of an epoll event is.
// case: - clean
#include <linux/io_uring.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static int ends[2];

static __attribute__((noinline)) int submit_read(void) {
  struct io_uring_params p = {0};
  const int ring = syscall(SYS_io_uring_setup, 4, &p);
  if (ring < 0 || pipe(ends)) return 99;
  char* queue = mmap(0, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQ_RING);
  struct io_uring_sqe* entry = mmap(0, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQES);
  const unsigned long request = (unsigned long)malloc(500);
  *entry =
      (struct io_uring_sqe){.opcode = IORING_OP_READ, .fd = ends[0], .addr = request, .len = 500, .user_data = request};
  *(unsigned*)(queue + p.sq_off.tail) = 1;
  return syscall(SYS_io_uring_enter, ring, 1, 0, 0, 0, 0) == 1 ? 0 : 99;
}

int main(void) { return submit_read(); }

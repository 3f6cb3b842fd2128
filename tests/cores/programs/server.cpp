// Holds 300 Orders, has lost one Draft, and says "ready". A second thread has the only pointer to a Pinned, in a vector
// register. With "epoll" the kernel has the only pointer to a Connection, and with "abort" it dies.
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <thread>
#include <vector>

struct Record {
  virtual ~Record() = default;
  char text[200] = {};
};
struct Order : Record {};
struct Draft : Record {};
struct Pinned : Record {};
struct Connection : Record {};

std::vector<std::unique_ptr<Record>> open_orders;
std::atomic<bool> is_pinned;
volatile uintptr_t disguised;

[[gnu::noinline]] void wipe_stack() {
  volatile char area[1 << 16];
  for (volatile char& byte : area) byte = 0;
}

template <typename Made>
[[gnu::noinline]] void make() {
  disguised = ~reinterpret_cast<uintptr_t>(new Made);
}

void pin() {
  make<Pinned>();
  wipe_stack();
  asm volatile(
      "mov %0, %%rax; not %%rax; movq %%rax, %%xmm9; movb $1, %1\n"
      "xor %%ecx, %%ecx; xor %%edx, %%edx; xor %%esi, %%esi; xor %%edi, %%edi; xor %%r8d, %%r8d; xor %%r9d, %%r9d\n"
      "1: mov $34, %%eax; syscall; jmp 1b"  // pause
      :
      : "m"(disguised), "m"(is_pinned)
      : "rax", "memory");
}

[[gnu::noinline]] void watch(int set) {
  make<Connection>();
  epoll_event event = {EPOLLIN, {.u64 = ~disguised}};
  int ends[2];
  if (pipe(ends) != 0) std::abort();
#ifdef IMPORTS_EPOLL
  epoll_ctl(set, EPOLL_CTL_ADD, ends[0], &event);
#else
  syscall(SYS_epoll_ctl, set, EPOLL_CTL_ADD, ends[0], &event);
#endif
}

int main(int count, char** arguments) {
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  const char* scene = count > 1 ? arguments[1] : "";
  const int set = std::strstr(scene, "epoll") != nullptr ? epoll_create1(0) : -1;
  if (set >= 0) watch(set);
  make<Draft>();
  for (int index = 0; index < 300; ++index) {
    std::strcpy(open_orders.emplace_back(new Order)->text, "private-heap-text");
  }
  std::thread(pin).detach();
  while (!is_pinned) usleep(1000);
  wipe_stack();
  if (std::strcmp(scene, "abort") == 0) std::abort();
  std::puts("ready");
  std::fflush(stdout);
  for (epoll_event event; std::strcmp(scene, "epoll") == 0;) epoll_wait(set, &event, 1, -1);
  pause();
}

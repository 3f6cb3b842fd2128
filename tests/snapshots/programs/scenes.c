// Situations in which a snapshot could show, or be wrong. The argument chooses one.
#define _GNU_SOURCE
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "../../cases/wipe_stack.h"
#include "heapscope.h"

void** list;
void* volatile kept;
static atomic_int is_ready;

static void grow_list(int count) {
  for (int i = 0; i < count; i++) {
    void** node = calloc(2, sizeof *node);
    *node = list;
    list = node;
  }
}

static void start(void* (*work)(void*)) {
  pthread_t thread;
  pthread_create(&thread, NULL, work, NULL);
  while (!is_ready) usleep(100);
}

// The last thing that exit does is to flush the streams. A thread that the snapshot had let go would be counting then.
static atomic_long beats;
static void* beat(void* unused) {
  for (is_ready = 1;;) ++beats;
  return unused;
}

static ssize_t write_if_still(void* unused, const char* bytes, size_t size) {
  const long before = beats;
  for (const clock_t end = clock() + CLOCKS_PER_SEC / 20; clock() < end;) continue;
  return beats == before ? write(STDOUT_FILENO, bytes, size) : unused != NULL;
}

static int has_wide_registers(void) {
#ifdef __aarch64__
  return 1;
#else
  return __builtin_cpu_supports("avx");
#endif
}

static void* hold_in_vector_register(void* unused) {
  static const unsigned long kMask = 0x5555555555555555;
  const unsigned long hidden = (unsigned long)malloc(333) ^ kMask;
  wipe_stack();
#ifdef __aarch64__
  // Only the upper half of v7 ever has the pointer.
  __asm__ volatile(
      "movi v7.2d, 0; mov v7.d[1], %1; dup v6.2d, %2; eor v7.16b, v7.16b, v6.16b\n"
      "mov w9, 1; str w9, %0\n1: yield; b 1b"
      : "=m"(is_ready)
      : "r"(hidden), "r"(kMask)
      : "x9");
#else
  // Only the upper half of ymm7 ever has the pointer.
  __asm__ volatile(
      "vmovq %1, %%xmm7; vmovq %2, %%xmm6; vpxor %%xmm6, %%xmm7, %%xmm7; vperm2f128 $0x08, %%ymm7, %%ymm7, %%ymm7\n"
      "movl $1, %0\n1: pause; jmp 1b"
      : "=m"(is_ready)
      : "r"(hidden), "r"(kMask));
#endif
  return unused;
}

static ssize_t write_under_lock(void* lock, const char* bytes, size_t size) {
  pthread_mutex_lock(lock);
  return write(STDOUT_FILENO, bytes, size);
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void* hold_lock(void* unused) {
  pthread_mutex_lock(&lock);
  is_ready = 1;
  usleep(300000);
  pthread_mutex_unlock(&lock);
  return unused;
}

__attribute__((noinline)) static void site_lost(void) { kept = malloc(111), kept = NULL; }

static int fork_children(void) {
  grow_list(100000);
  void** old = list;
  for (int i = 0; i < 50000; i++) old = *old;
  void** shared = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  for (int kind = 0; kind < 3; kind++) {
    if (fork() != 0) {
      wait(NULL);
      continue;
    }
    if (kind == 1) old[1] = malloc(222);  // an inherited block is its only holder
    if (kind == 1) *shared = malloc(555);
    if (kind == 2) *shared = NULL, site_lost();
    wipe_stack();
    _exit(0);
  }
  return 0;
}

// Fails if a snapshot has filled any page.
static int map_shared_memory(void) {
  enum { kPages = 4096, kPage = 4096 };
  void** shared = mmap(NULL, (size_t)kPages * kPage, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  shared[kPage] = malloc(444);
  heapscope_snapshot("first");
  heapscope_snapshot("second");  // by now the first has been inspected
  static unsigned char is_resident[kPages];
  mincore(shared, (size_t)kPages * kPage, is_resident);
  int count = 0;
  for (int page = 0; page < kPages; page++) count += is_resident[page] & 1;
  return count != 1;
}

static int forbid_waiting(void) {
  struct sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_wait4, 0, 1),
                                BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
  grow_list(100000);
  heapscope_snapshot("before");
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
         prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules});
}

static int lock_twice(void) {
  const int file = open("locked", O_RDWR | O_CREAT, 0600);
  flock(file, LOCK_EX);
  void* mapped = mmap(NULL, 4096, PROT_READ, MAP_SHARED, file, 0);
  grow_list(100000);
  heapscope_snapshot("locked");
  munmap(mapped, 4096);
  close(file);
  return flock(open("locked", O_RDWR), LOCK_EX | LOCK_NB);
}

static void on_child(int number) { _exit(number); }

int main(int count, char** words) {
  const char* scene = words[count - 1];
  if (strcmp(scene, "children") == 0) return fork_children();
  if (strcmp(scene, "shared") == 0) return map_shared_memory();
  if (strcmp(scene, "register") == 0 && has_wide_registers()) start(hold_in_vector_register);
  if (strcmp(scene, "watchdog") == 0) {
    start(beat);
    fputs("still", fopencookie(NULL, "w", (cookie_io_functions_t){.write = write_if_still}));
  }
  if (strcmp(scene, "lock") == 0) {
    start(hold_lock);
    fputs("flushed", fopencookie(&lock, "w", (cookie_io_functions_t){.write = write_under_lock}));
  }
  if (strcmp(scene, "exec") == 0) {
    grow_list(300000);
    heapscope_snapshot("before");
    execl(words[0], words[0], "after", NULL);
  }
  if (strcmp(scene, "wait-then-exec") == 0) {
    grow_list(100000);
    sigtimedwait(&(sigset_t){0}, NULL, &(struct timespec){0, 500000000});
    execl("/bin/true", "true", NULL);
  }
  if (strcmp(scene, "filter") == 0) return forbid_waiting();
  if (strcmp(scene, "flock") == 0) return lock_twice();
  if (strcmp(scene, "after") == 0) {
    signal(SIGCHLD, on_child);
    return waitpid(-1, NULL, WNOHANG | __WALL) != -1;
  }
  if (strcmp(scene, "pointers") == 0) {
    enum { kPointers = 40000000, kBlocks = 10000 };
    list = malloc(kPointers * sizeof *list);
    for (int i = 0; i < kPointers; i++) list[i] = i < kBlocks ? malloc(8) : list[i % kBlocks];
    return 7;
  }
  return 0;
}

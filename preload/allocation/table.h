#pragma once

#include <dlfcn.h>
#include <malloc.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <ctime>

// glibc's second names for its allocator, by which a program's own malloc can reach it.
extern "C" {
void* __libc_malloc(size_t size) noexcept;
void* __libc_calloc(size_t count, size_t size) noexcept;
void* __libc_realloc(void* block, size_t size) noexcept;
void* __libc_memalign(size_t alignment, size_t size) noexcept;
void* __libc_valloc(size_t size) noexcept;
void* __libc_pvalloc(size_t size) noexcept;
void __libc_free(void* block) noexcept;
}

// The C functions that the library exports hooks for, whether it is preloaded or attached.
// clang-format off
#define HEAPSCOPE_ALLOCATOR_HOOKS(X) \
  X(malloc) X(free) X(calloc) X(realloc) X(reallocarray) \
  X(posix_memalign) X(aligned_alloc) X(memalign) X(valloc) X(pvalloc)

#define HEAPSCOPE_HOOKS(X) \
  HEAPSCOPE_ALLOCATOR_HOOKS(X) \
  X(__libc_malloc) X(__libc_calloc) X(__libc_realloc) X(__libc_memalign) X(__libc_valloc) X(__libc_pvalloc) \
  X(__libc_free) X(mallopt) X(dlmopen) X(prctl) X(syscall) \
  X(mmap) X(mmap64) X(munmap) X(mremap) X(sbrk) X(brk) X(madvise) \
  X(fork) X(daemon) X(wait) X(waitpid) X(wait3) X(wait4) X(waitid) \
  X(execve) X(execv) X(execvp) X(execvpe) X(execl) X(execlp) X(execle) X(fexecve) \
  X(posix_spawn) X(posix_spawnp) X(system) X(popen) \
  X(exit) X(_exit) X(_Exit) X(quick_exit)
// clang-format on

namespace heapscope::preload {

// What each call would have reached without the library. Valid after ensure_started, which every Hook implies.
struct NextFunctions {
#define HEAPSCOPE_DECLARE(name) decltype(&::name) name;  // NOLINT(bugprone-macro-parentheses)
  HEAPSCOPE_HOOKS(HEAPSCOPE_DECLARE)
#undef HEAPSCOPE_DECLARE
  size_t (*usable_size)(void*);      // null if the allocator has none
  decltype(&::clock_gettime) clock;  // libc's own, since the program's may be a fake that counts its calls
  bool is_glibc;
  bool has_rival;     // a malloc is found before this library's
  bool fills_blocks;  // the program has asked glibc for a pattern in new blocks, which must stay
};

inline constinit NextFunctions next = {};

}  // namespace heapscope::preload

// What the programs that provoke hazards have in common. Include it first.
#pragma once

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __cplusplus
#define C_LINKAGE extern "C"
#define NO_ADDRESS nullptr
#else
#define C_LINKAGE
#define NO_ADDRESS NULL
#endif

#ifdef __clang__
#define NOINLINE C_LINKAGE __attribute__((noinline))
#else
#define NOINLINE C_LINKAGE __attribute__((noinline, noipa))
#endif

// Keeps a call from being removed, or from becoming a tail call.
#define KEEP(x) __asm__ volatile("" : "+r"(x) : : "memory")

#define CHECK(c) ((c) ? (void)0 : (fprintf(stderr, "self-check failed: %s\n", #c), _exit(99)))

// Defines a function that returns the block that the expression allocates.
#define SITE(name, expression) \
  NOINLINE void* name(void) {  \
    void* block = expression;  \
    KEEP(block);               \
    return block;              \
  }

// Calls make() n times, keeps the first `keep` blocks and frees the others.
#define BATCH(make, n, keep)         \
  for (int i_ = 0; i_ < (n); i_++) { \
    void* p_ = make();               \
    CHECK(p_);                       \
    if (i_ >= (keep)) free(p_);      \
  }

#if !__GLIBC_PREREQ(2, 34)
static inline void closefrom(int first) {
  for (int descriptor = first; descriptor < 1024; descriptor++) close(descriptor);
}
#endif

static inline int status_of(pid_t pid) {
  int status;
  CHECK(pid > 0 && waitpid(pid, &status, 0) == pid);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

// This program's own path plus a suffix, in a static buffer.
static inline char* beside_self(const char* suffix) {
  static char path[4200];
  ssize_t length = readlink("/proc/self/exe", path, 4096);
  CHECK(length > 0);
  strcpy(path + length, suffix);
  return path;
}

// Writable memory with an unreadable page on each side.
static inline char* guarded(size_t size) {
  const size_t page = getpagesize(), rounded = (size + page - 1) / page * page;
  char* pages = (char*)mmap(NO_ADDRESS, rounded + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(pages != MAP_FAILED && mprotect(pages + page, size, PROT_READ | PROT_WRITE) == 0);
  return pages + page;
}

// Background traffic; how often it runs varies, so it is not a site.
static inline void noise(void) {
  void* block = malloc(200);
  KEEP(block);
  free(block);
}

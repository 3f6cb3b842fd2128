// The portable build includes this in every file. It adds to glibc 2.28's headers what the sources use of later ones.
// It includes few headers itself, since each would reach every file.
#pragma once

#include <asm/unistd.h>
#include <unistd.h>

#define SYS_clone3 __NR_clone3
#define SYS_close_range __NR_close_range
#define SYS_epoll_pwait2 __NR_epoll_pwait2
#define SYS_io_uring_enter __NR_io_uring_enter
#define SYS_pidfd_open __NR_pidfd_open
#define AT_MINSIGSTKSZ 51
#define MREMAP_DONTUNMAP 4
#define MADV_PAGEOUT 21
#define MADV_POPULATE_WRITE 23
#define PTRACE_GET_RSEQ_CONFIGURATION static_cast<__ptrace_request>(0x420f)

struct __ptrace_rseq_configuration {
  unsigned long rseq_abi_pointer;
  unsigned rseq_abi_size, signature, flags, pad;
};

struct dl_find_object {
  unsigned long long dlfo_flags;
  void *dlfo_map_start, *dlfo_map_end;
  struct link_map* dlfo_link_map;
  void* dlfo_eh_frame;
  unsigned long long reserved[7];
};
extern "C" int _dl_find_object(void* address, dl_find_object* result) noexcept;

inline pid_t gettid() { return static_cast<pid_t>(syscall(__NR_gettid)); }

inline const char* sigabbrev_np(int signal) {
  static const char* const kNames[] = {nullptr,  "HUP",  "INT",    "QUIT", "ILL",   "TRAP", "ABRT", "BUS",
                                       "FPE",    "KILL", "USR1",   "SEGV", "USR2",  "PIPE", "ALRM", "TERM",
                                       "STKFLT", "CHLD", "CONT",   "STOP", "TSTP",  "TTIN", "TTOU", "URG",
                                       "XCPU",   "XFSZ", "VTALRM", "PROF", "WINCH", "POLL", "PWR",  "SYS"};
  return static_cast<unsigned>(signal) < sizeof kNames / sizeof *kNames ? kNames[signal] : nullptr;
}

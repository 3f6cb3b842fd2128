#include "record/launch/own_process.h"

#include <fcntl.h>
#include <malloc.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <algorithm>

#include "process/proc_files.h"
#include "record/launch/signal_thread.h"
#include "support/error.h"

namespace heapscope::record {

void let_go_of(std::initializer_list<int> streams) {
  const Descriptor nothing(open("/dev/null", O_RDWR | O_CLOEXEC));
  for (const int stream : streams) dup2(nothing.get(), stream);
}

void close_inherited_descriptors() {
  for (const int descriptor : process::descriptors_of(getpid())) {
    if (descriptor > STDERR_FILENO && fcntl(descriptor, F_GETFD) == 0) close(descriptor);
  }
}

void close_descriptors_but(std::initializer_list<int> kept) {
  for (const int descriptor : process::descriptors_of(getpid())) {
    if (descriptor > STDERR_FILENO && std::ranges::find(kept, descriptor) == kept.end()) close(descriptor);
  }
}

void reserve_streams() {
  int spare = 0;
  while ((spare = open("/dev/null", O_RDWR | O_CLOEXEC)) >= 0 && spare <= STDERR_FILENO) continue;
  close(spare);
}

std::pair<Descriptor, Descriptor> open_channel() {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
    throw Error("cannot start a process: {}", errno_text());
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

int fork_or_throw() {
  const int pid = fork();
  if (pid < 0) throw Error("cannot start a process: {}", errno_text());
  return pid;
}

void prepare_recorder_process() {
  block_ending_signals();
  // The soft limits are meant for the program. The recorder needs a descriptor for each module, and for each process a
  // large sparse file and room to map it.
  rlimit limit = {};
  for (const auto resource : {RLIMIT_NOFILE, RLIMIT_FSIZE, RLIMIT_AS}) {
    getrlimit(resource, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(resource, &limit);
  }
  // Each thread's arena would reserve 64 MB of what address space there is.
  if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) mallopt(M_ARENA_MAX, 1);
}

}  // namespace heapscope::record

#include "process/namespaces.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sched.h>
#include <sys/stat.h>

#include <filesystem>
#include <future>

#include "process/proc_files.h"
#include "support/error.h"

namespace heapscope::process {

void in_network_of(int pid, const std::function<void()>& work) {
  const Descriptor network = open_proc_file(pid, "ns/net");
  struct stat theirs = {}, ours = {};
  if (fstat(network.get(), &theirs) != 0 || stat("/proc/self/ns/net", &ours) != 0 || theirs.st_ino == ours.st_ino) {
    return work();
  }
  // The work runs on a thread of its own, since returning to our namespace may be forbidden.
  std::async(std::launch::async, [&] {
    if (setns(network.get(), CLONE_NEWNET) != 0) {
      throw Error("cannot enter the network namespace of process {}: {}; run heapscope inside it, or as root", pid,
                  errno_text());
    }
    work();
  }).get();
}

Descriptor open_foreign_root(int pid) {
  const auto shares = [&](const char* name) {
    std::error_code unreadable;
    return std::filesystem::equivalent(fmt::format("/proc/{}/{}", pid, name), fmt::format("/proc/self/{}", name),
                                       unreadable);
  };
  return shares("ns/mnt") && shares("root") ? Descriptor() : open_proc_file(pid, "root");
}

}  // namespace heapscope::process

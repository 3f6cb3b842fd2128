#pragma once

#include <absl/strings/str_split.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <thread>

#include "process/memory_group.h"
#include "process/proc_files.h"
#include "support/catch.h"
#include "support/command.h"
#include "support/tools.h"

namespace heapscope::test {

// A memory group of version 1 below the test's own. Version 2 lets no group with processes have limited children, so
// `tests/systems systemd` covers that.
class LimitedGroup {
 public:
  LimitedGroup() {
    const std::string membership = process::read_proc_file(getpid(), "cgroup");
    constexpr std::string_view kKey = ":memory:";
    const size_t at = membership.find(kKey);
    if (at == std::string::npos) return;
    const std::string own = membership.substr(at + kKey.size(), membership.find('\n', at) - at - kKey.size());
    std::string pattern = "/sys/fs/cgroup/memory" + own + "/heapscope-test.XXXXXX";
    if (mkdtemp(pattern.data()) == nullptr) return;
    folder_ = pattern;
    std::ofstream(folder_ / "memory.swappiness") << 0;
  }
  LimitedGroup(const LimitedGroup&) = delete;
  ~LimitedGroup() {
    while (!folder_.empty() && rmdir(folder_.c_str()) != 0 && errno == EBUSY) {
      kill_all();
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
  }

  bool is_usable() const {
    if (!folder_.empty()) return true;
    leave_out_test("root and control groups of version 1");
    return false;
  }

  void set_limit(uint64_t bytes) const {
    const bool is_set = (std::ofstream(folder_ / "memory.limit_in_bytes") << bytes << std::flush).good();
    REQUIRE(is_set);
  }

  Arguments around(Arguments command) const {
    command.insert(command.begin(), {"sh", "-c", R"(echo $$ >"$0" && exec "$@")", folder_ / "cgroup.procs"});
    return command;
  }

  process::MemoryGroup files() const {
    return {getpid(), "1:memory:/" + folder_.lexically_relative("/sys/fs/cgroup/memory").string()};
  }

  // As memory.oom.group does. None may see another's end.
  void kill_all() const {
    for (const int signal : {SIGSTOP, SIGKILL}) {
      std::ifstream members(folder_ / "cgroup.procs");
      for (int pid = 0; members >> pid;) kill(pid, signal);
    }
  }

 private:
  std::filesystem::path folder_;
};

}  // namespace heapscope::test

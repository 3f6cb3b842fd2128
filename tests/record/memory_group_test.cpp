#include "process/memory_group.h"

#include <unistd.h>

#include <map>

#include "support/catch.h"
#include "support/scratch.h"

namespace heapscope::test {
namespace {

void write_group(const std::string& folder, const std::map<std::string, std::string>& files) {
  std::filesystem::create_directories(folder);
  for (const auto& [name, text] : files) write_file(std::filesystem::path(folder) / name, text + "\n");
}

}  // namespace

TEST_CASE("the tightest limit of version 2 is found, and caches do not count as used") {
  const Scratch mounts;
  write_group(mounts / "slice", {{"memory.max", "1000"}, {"memory.high", "max"}, {"memory.current", "700"}});
  write_group(mounts / "slice/app",
              {{"memory.max", "max"},
               {"memory.high", "max"},
               {"memory.current", "450"},
               {"memory.stat", "anon 9\nfile 9\ninactive_file 100\nactive_file 40\nslab_reclaimable 10"},
               {"memory.events", "oom 7\noom_kill 2\noom_group_kill 1"}});
  write_group(mounts / "slice/app/without-controller", {});
  const process::MemoryGroup group(getpid(), "0::/slice/app/without-controller\n", mounts.path());
  CHECK(group.tightest_limit().value().room() == 300);
  CHECK(group.kills() == 2);
  CHECK(group.lies_within(mounts / "slice"));
  CHECK(!group.lies_within(mounts.path()));

  write_file(mounts / "slice/app/memory.high", "400\n");
  CHECK(group.tightest_limit().value().limit == 400);
  CHECK(group.tightest_limit().value().used == 300);
}

TEST_CASE("a container finds its group of version 1 at the top of its mount") {
  const Scratch mounts;
  write_group(mounts / "memory", {{"memory.limit_in_bytes", "1000"},
                                  {"memory.usage_in_bytes", "900"},
                                  {"memory.stat", "inactive_file 1\ntotal_inactive_file 200\ntotal_active_file 100"},
                                  {"memory.oom_control", "oom_kill_disable 1\nunder_oom 0\noom_kill 3"}});
  const std::string membership = GENERATE("5:cpu:/\n4:memory:/docker/abc\n", "4:blkio,memory:/../beside\n0::/\n");
  const process::MemoryGroup group(getpid(), membership, mounts.path());
  CHECK(group.tightest_limit().value().used == 600);
  CHECK(group.kills() == 3);

  write_file(mounts / "memory/memory.limit_in_bytes", "9223372036854771712\n");
  CHECK(!group.tightest_limit());
}

}  // namespace heapscope::test

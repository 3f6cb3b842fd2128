#include "process/frozen_copy.h"

#include <csignal>
#include <sstream>

#include "support/checks.h"
#include "support/recording.h"

namespace heapscope::test {
namespace {

TEST_CASE("a frozen copy keeps every kind of memory as it was, holds no descriptor, and leaves no child or signal") {
  const Scratch scratch;
  Child program({compile(scratch, source_path("tests/snapshots/programs/frozen.c"))});
  program.wait_for_text("ready");
  std::vector<uint64_t> addresses(4);
  std::istringstream words(program.output());
  for (uint64_t& address : addresses) words >> address;

  const int pid = program.pid();
  const auto plan = process::FrozenCopy::plan(pid, process::ResidentPages(pid), true, 0);
  REQUIRE(plan);
  CHECK(!process::FrozenCopy::plan(pid, process::ResidentPages(pid), true, UINT64_MAX / 2));
  process::StoppedThreads threads(pid, [] {});
  REQUIRE(threads.stop_all());
  process::LiveMemory memory(pid, addresses[0]);
  const std::vector<process::Mapping> mappings = process::parse_mappings(process::read_proc_file(pid, "maps"));
  const std::unique_ptr<process::FrozenCopy> copy = process::FrozenCopy::make(threads, *plan, mappings, memory);
  REQUIRE(copy);
  threads.release_all();

  program.signal(SIGUSR1);
  program.wait_for_text("2: ");
  for (const uint64_t address : addresses) {
    CHECK(memory.read_value<uint64_t>(address) == 2);
    CHECK(copy->read_value<uint64_t>(address) == 1);
    const process::Mapping& mapping = *process::find_mapping(mappings, address);
    std::vector<Range> written;
    copy->add_written_parts(mapping, {address, address + 65536}, written);
    CHECK(written == std::vector<Range>{{address, address + kPageSize}});
  }
  const std::vector<int> children = process::children_of(pid);
  REQUIRE(children.size() == 1);
  CHECK(process::descriptors_of(children[0]).empty());

  copy->kill();
  process::poll_until([&] { return copy->has_ended(); });
  CHECK(copy->reap(threads));
  threads.release_all();
  program.signal(SIGUSR1);
  program.wait_for_text("3: ");
  check_says(program.output(), "3: nothing");
}

}  // namespace
}  // namespace heapscope::test

#include <map>

#include "inspect/inspected.h"
#include "trace/reader.h"

namespace heapscope::test {
namespace {

const std::string kJemalloc = "LD_PRELOAD=libjemalloc.so.2";

std::map<uint64_t, uint64_t> usable_sizes_in(const std::string& trace) {
  std::map<uint64_t, uint64_t> sizes;
  for (const trace::Block& block : trace::Reader(trace).load_snapshot(0).blocks) {
    sizes[block.address] = block.size + block.slack;
  }
  return sizes;
}

}  // namespace

TEST_CASE("a walk finds exactly the blocks that a recording of the same process has") {
  const auto [seed, environment] = GENERATE(table<int, Arguments>({
      {1, {}},
      {2, {"GLIBC_TUNABLES=glibc.malloc.tcache_count=200:glibc.malloc.mmap_threshold=60000"}},
      {3, {"GLIBC_TUNABLES=glibc.malloc.tcache_count=1:glibc.malloc.arena_max=1"}},
      {4, {kJemalloc}},
      {5, {kJemalloc, "MALLOC_CONF=cache_oblivious:false,retain:false,narenas:3"}},
  }));
  INFO(seed);
  const Scratch scratch;
  const Service service({"heapscope", "record", "-o", scratch / "recorded", "--", inspected_program("history.c"),
                         "still", std::to_string(seed)},
                        {.environment = environment});
  REQUIRE(heapscope({"snapshot", service.pid}).status == 0);
  const Recording inspected = inspect(scratch, service.pid);

  const std::map<uint64_t, uint64_t> recorded = usable_sizes_in(scratch / "recorded");
  const std::map<uint64_t, uint64_t> walked = usable_sizes_in(inspected.trace);
  std::map<uint64_t, uint64_t> differences;
  std::ranges::set_symmetric_difference(recorded, walked, std::inserter(differences, differences.end()));
  // A recording has the usable size in whole pages where that is 32 kB more than was asked for.
  std::erase_if(differences, [&](const auto& block) {
    const auto [address, size] = block;
    return size >= 32768 && size % 4096 == 0 && recorded.contains(address) && recorded.at(address) == size &&
           walked.contains(address) && walked.at(address) - size < 4096;
  });
  CHECK(recorded.size() > 5000);
  for (const auto& [address, size] : differences) {
    UNSCOPED_INFO(size << " B at " << std::hex << address << (recorded.contains(address) ? " recorded" : "")
                       << (walked.contains(address) ? " walked" : ""));
  }
  CHECK(differences.empty());
  CHECK(inspected.ask("leaks")["leaked_count"] == 0);
  CHECK(trace::Reader(inspected.trace).catalog().processes.front().notes.empty());
}

TEST_CASE("a walk finds lost blocks, and the trace says what it lacks") {
  const auto [allocator, environment] =
      GENERATE(table<std::string, Arguments>({{"glibc", {}}, {"jemalloc", {kJemalloc}}}));
  const Scratch scratch;
  const Service service({inspected_program("history.c"), "lose", "6"}, {.environment = environment});
  const Recording inspected = inspect(scratch, service.pid);
  const int lost = inspected.ask("leaks")["leaked_count"];
  CHECK((lost >= 30 && lost <= 50));
  CHECK(says(inspected.outcome, "may be hidden"));

  const trace::Reader reader(inspected.trace);
  CHECK(reader.catalog().settings.has_no_events);
  CHECK(reader.catalog().processes.front().allocator == allocator);
  CHECK(reader.catalog().accounts.size() == 1);
  CHECK(std::ranges::all_of(reader.load_snapshot(0).blocks, [](const trace::Block& block) {
    return (block.flags & trace::kWalked) != 0 && block.stack == 0;
  }));
}

TEST_CASE("the heap of a program that has glibc linked in is walked") {
  const Scratch scratch;
  const Service service(
      {compile(scratch, source_path("tests/inspect/programs/history.c"), "gcc -O1 -static -pthread $SRC -o $OUT"),
       "lose", "7"});
  const int lost = inspect(scratch, service.pid).ask("leaks")["leaked_count"];
  CHECK((lost >= 10 && lost <= 50));  // many numbers look like its low addresses
}

TEST_CASE("threads that are stopped inside the allocator make no false leak") {
  const Arguments environment = GENERATE(Arguments{}, Arguments{kJemalloc});
  const Scratch scratch;
  const Service service({inspected_program("history.c"), "busy", "8"}, {.environment = environment});
  const Recording inspected = inspect(scratch, service.pid, {"--every", "1ms", "--for", "1s"});
  const size_t snapshots = trace::Reader(inspected.trace).snapshots().size();
  CHECK(snapshots > 1);
  for (size_t number = 1; number <= snapshots; ++number) {
    CHECK(inspected.ask("leaks", {"--snapshot", std::to_string(number)})["leaked_count"] == 0);
  }
}

TEST_CASE("a corrupt heap gives the rest of its blocks, the address of the damage and no false leak") {
  const std::string damage = GENERATE("overflow", "reuse");
  const Scratch scratch;
  const Service service({inspected_program("history.c"), damage, "9"});
  const Recording inspected = inspect(scratch, service.pid);
  INFO(inspected.outcome.output);
  CHECK(says(inspected.outcome, damage == "reuse" ? "the list of free chunks at 0x" : "the chunk at 0x"));
  CHECK(usable_sizes_in(inspected.trace).size() > 8000);
  CHECK(says(inspected.show("leaks"), "Still reachable"));
  CHECK(inspected.show("leaks").status != 1);
}

TEST_CASE("another allocator is named, and gets an account but no verdict") {
  const Scratch scratch;
  const Service service({inspected_program("jobs.cpp")}, {.environment = {"LD_PRELOAD=libmimalloc.so.2"}});
  const Recording inspected = inspect(scratch, service.pid);
  CHECK(says(inspected.outcome, "mimalloc"));
  check_refused(inspected.show("leaks"), "mimalloc");
  CHECK(inspected.show("resident").status == 0);
}

}  // namespace heapscope::test

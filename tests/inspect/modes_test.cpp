#include "inspect/inspected.h"
#include "trace/reader.h"

namespace heapscope::test {

TEST_CASE("after an attach, a snapshot has the older blocks, and stacks for the newer") {
  const Scratch scratch;
  const Service service({inspected_program("jobs.cpp"), "grow"});
  REQUIRE(heapscope({"attach", service.pid, "-o", scratch / "t", "--for", "500ms"}).status == 0);
  check_finds_the_cycles(ask("leaks", scratch / "t"));
  const std::vector<trace::Block> blocks = trace::Reader(scratch / "t").load_snapshot(0).blocks;
  CHECK(std::ranges::count(blocks, 0, &trace::Block::stack) >= 3000);
  CHECK(std::ranges::any_of(blocks, [](const trace::Block& block) { return block.stack != 0 && block.size == 4000; }));
  CHECK(std::ranges::adjacent_find(blocks, {}, &trace::Block::address) == blocks.end());
}

TEST_CASE("a sampled trace has exact snapshots, with the stacks of the sampled blocks") {
  const Scratch scratch;
  Service service(
      {"heapscope", "record", "-o", scratch / "t", "--sample", "64KiB", "--", inspected_program("jobs.cpp")});
  REQUIRE(heapscope({"snapshot", service.pid, "full"}).status == 0);
  check_finds_the_cycles(ask("leaks", scratch / "t", {"--snapshot", "full"}));
  CHECK(trace::Reader(scratch / "t").load_snapshot(0).blocks.size() > 3000);
  CHECK(says(heapscope({"why", scratch / "t", "Page"}), "load_pages"));
  const Outcome growth = heapscope({"growth", scratch / "t"});
  INFO(growth.output);
  CHECK(says(growth, "cache"));
  CHECK(says(growth, "load_pages"));
}

TEST_CASE("the exit of a sampled run has a snapshot when one is asked for") {
  const Scratch scratch;
  const std::string source = scratch.write("lose.c", R"(#include <stdlib.h>
void *volatile passing;
int main(void) { for (int i = 0; i < 100; i++) passing = calloc(1, 777); return 0; })");
  const Recording recording = record(scratch, {compile(scratch, source)}, {"--sample", "1MiB", "--snapshot", "exit"});
  const int lost = recording.ask("leaks")["leaked_count"];
  CHECK((lost >= 90 && lost <= 99));
}

}  // namespace heapscope::test

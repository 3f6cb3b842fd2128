#include <algorithm>

#include "support/catch.h"
#include "support/recording.h"
#include "tracing/real_programs.h"
#include "tracing/reference_stacks.h"

namespace heapscope::test {
namespace {

TEST_CASE("every stack equals plain libunwind's") {
  const Scratch scratch;
  const std::string reference = compile(scratch, source_path("tests/tracing/programs/reference_unwinder.c"),
                                        "cc -O2 -shared -fPIC $SRC -o $OUT -lunwind");
  std::vector<Arguments> programs = kRealPrograms;
  programs.push_back({compile(scratch, source_path("tests/tracing/programs/odd_frames.c"))});
  // The destructor of a library's static object runs below start files that have no unwind information.
  const std::string source =
      scratch.write("finalized.cpp", "struct Last { ~Last() { int* volatile block = new int; delete block; } } last;");
  const std::string finalized = compile(scratch, source, "g++ -shared -fPIC $SRC -o $OUT");
  programs.push_back({"/usr/bin/python3", "-S", "-c", "import ctypes; ctypes.CDLL('" + finalized + "')"});
  for (Arguments command : programs) {
    INFO(command[0]);
    const std::string log = scratch / "reference-stacks";
    std::remove(log.c_str());
    command.insert(command.begin(), {"env", "-i", "PATH=" + build_path("test-tools") + ":/usr/bin",
                                     "LD_PRELOAD=" + reference, "REFERENCE_STACKS=" + log});
    const Recording recording = record(scratch, command);
    REQUIRE(recording.outcome.status == 0);
    const auto expected = reference_stacks(log);
    REQUIRE(expected.size() > 20);
    CHECK(differing_stacks(expected, recording.trace).empty());
  }
}

TEST_CASE("a stack is whole up to the stated depth, and marked as cut beyond it") {
  const Scratch scratch;
  const std::string program = compile(scratch, source_path("tests/tracing/programs/odd_frames.c"));
  const auto deepest = [&](const std::string& depth) {
    const auto stacks = recorded_stacks(record(scratch, {program, depth}).trace);
    return std::max_element(stacks.begin(), stacks.end(),
                            [](const auto& a, const auto& b) { return a.first.size() < b.first.size(); })
        ->first;
  };
  const Offsets whole = deepest("2000"), cut = deepest("5000");
  CHECK(whole.size() > 2000);
  CHECK(whole.back() != 0);
  CHECK(cut.size() == 2048);
  CHECK(cut.back() == 0);
}

}  // namespace
}  // namespace heapscope::test

#include <cstdlib>
#include <map>
#include <set>
#include <sstream>

#include "analysis/graph/leaks.h"
#include "native/builds.h"
#include "native/ownership_program.h"
#include "support/catch.h"
#include "support/recording.h"

namespace heapscope::test {
namespace {

using analysis::Verdict;

std::set<int> owned_from(const OwnershipProgram& program, std::vector<int> pending) {
  std::set<int> reached;
  while (!pending.empty()) {
    int object = pending.back();
    pending.pop_back();
    if (reached.insert(object).second)
      pending.insert(pending.end(), program.owned[object].begin(), program.owned[object].end());
  }
  return reached;
}

void check_verdicts(const OwnershipProgram& program, const Build& build, bool keeps) {
  const Recording recording =
      record(build.scratch, keeps ? Arguments{build.program} : Arguments{build.program, "release"});
  REQUIRE(recording.outcome.status == 0);
  const trace::Reader reader(recording.trace);
  const analysis::MemoryGraph graph(reader.catalog(), reader.load_snapshot(reader.snapshots().size() - 1));
  const analysis::Verdicts verdicts = analysis::judge(graph);
  const std::set<int> reachable = owned_from(program, keeps ? program.kept : std::vector<int>());

  std::istringstream output(recording.outcome.output);
  std::map<Verdict, int> seen;
  for (int object = 0; object < std::ssize(program.owned); ++object) {
    uint64_t inverted_address = 0;
    bool destroyed = false;
    REQUIRE(output >> inverted_address >> destroyed);
    const trace::NodeId node = graph.block_at(~inverted_address);
    if (destroyed && node == trace::kNoNode) continue;
    const bool owns_itself = owned_from(program, program.owned[object]).contains(object);
    const Verdict expected = destroyed                    ? Verdict::kWeaklyHeld
                             : reachable.contains(object) ? Verdict::kReachable
                             : owns_itself                ? Verdict::kInCycle
                                                          : Verdict::kHeldByCycle;
    INFO("object " << object << (keeps ? "" : " after the release"));
    REQUIRE(node != trace::kNoNode);
    // A destroyed object's memory is the cycle's if only leaked objects watch it.
    const bool is_watched_by_leak = destroyed && verdicts.of[node] == Verdict::kHeldByCycle;
    CHECK(graph.is_deinitialised(node) == destroyed);
    CHECK((is_watched_by_leak ? Verdict::kWeaklyHeld : verdicts.of[node]) == expected);
    CHECK(graph.name(node).starts_with("Class"));
    ++seen[expected];
  }
  CHECK(seen.size() == (keeps ? 4 : 3));
  CHECK(std::count(verdicts.of.begin(), verdicts.of.end(), Verdict::kLost) == 0);
}

// Each build has a program of its own. The seeds are fixed, so that a failure repeats; HEAPSCOPE_SEED=N tries others.
TEST_CASE("The verdict on each object of a random program is what its destructor shows") {
  const char* chosen = std::getenv("HEAPSCOPE_SEED");
  const unsigned seed = chosen ? std::stoul(chosen) : 1;
  Build builds[] = {{.line = cpp_build(Toolchain::kGcc, "-O0 -g")},
                    {.line = cpp_build(Toolchain::kClangLibcxx, "-O2 -g")},
                    {.line = cpp_build(Toolchain::kGcc, "-O1 -g")},
                    {.line = cpp_build(Toolchain::kClang, "-O0 -g")}};
  std::vector<OwnershipProgram> programs;
  for (Build& build : builds) {
    programs.push_back(generate_ownership_program(seed + programs.size()));
    build.source = build.scratch.write("ownership.cpp", programs.back().source);
  }
  compile_side_by_side(builds[0], builds[1]);
  compile_side_by_side(builds[2], builds[3]);
  for (size_t index = 0; index < programs.size(); ++index) {
    INFO(builds[index].line << ", seed " << seed + index);
    for (bool keeps : {true, false}) check_verdicts(programs[index], builds[index], keeps);
  }
}

}  // namespace
}  // namespace heapscope::test

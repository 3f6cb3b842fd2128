// usage: same_stacks NAME...
// Fails unless each NAME.heapscope has the stacks of NAME.stacks, which another unwinder has logged.
#include <fmt/format.h>

#include "tracing/reference_stacks.h"

// NOLINTNEXTLINE(bugprone-exception-escape)
int main(int count, char** words) {
  constexpr size_t kFewestStacks = 20;
  int status = 0;
  for (const std::string name : std::span(words, count).subspan(1)) {
    const auto expected = heapscope::test::reference_stacks(name + ".stacks");
    const auto differing = heapscope::test::differing_stacks(expected, name + ".heapscope");
    fmt::print("{}: {} of {} stacks differ\n", name, differing.size(), expected.size());
    if (!differing.empty()) fmt::print("such as {:#x}\n", fmt::join(differing.front(), " "));
    if (!differing.empty() || expected.size() < kFewestStacks) status = 1;
  }
  return status;
}

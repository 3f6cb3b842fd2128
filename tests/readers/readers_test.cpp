// The readers parse another process's memory. `tests/run --long` gives these tests a heapscope that has sanitizers.
#include <nlohmann/json.hpp>

#include <atomic>

#include "support/cases.h"
#include "support/catch.h"
#include "support/checks.h"
#include "support/error.h"
#include "support/recording.h"
#include "support/tools.h"

namespace heapscope::test {
namespace {

// Returns how many damaged heaps were read. A program that ends without its destructors has none.
size_t check_damaged(const std::string& library, const Scratch& scratch, Arguments command) {
  command.insert(command.begin(), {"env", "LD_PRELOAD=" + library});
  const Recording recording = record(scratch, command);
  const Outcome leaks = recording.show("leaks");
  const std::string said = recording.outcome.error + leaks.error;
  if (recording.outcome.status != 0 || leaks.status > 2 || contains(said, "Sanitizer") ||
      contains(said, "runtime error")) {
    throw Error("with a damaged heap: {}", said);
  }
  const nlohmann::json summary = recording.ask("summary");
  if (contains(summary.dump(), "no snapshot \\\"")) {
    throw Error("a damaged heap cost its snapshot: {}", summary["not_seen"].dump());
  }
  return std::ranges::count_if(summary["snapshots"], [&](const nlohmann::json& snapshot) {
    return snapshot["pid"] != summary["processes"][0]["pid"];
  });
}

TEST_CASE("the readers give the known answers, and survive damage to each of those heaps") {
  const Scratch scratch;
  const std::string library =
      compile(scratch, source_path("tests/readers/programs/damage.c"), "cc -O1 -shared -fPIC -Wl,-z,now $SRC -o $OUT");
  prepare_objective_c();
  for (const std::string kind : {"c", "cpp", "rust", "swift", "objc", "arc", "gobject"}) {
    if ((kind == "rust" && !have_tool("rustc")) || (kind == "swift" && !have_tool("swiftc"))) continue;
    std::atomic<size_t> damaged = 0;
    check_cases(kind, "", [&](const Scratch& folder, const Arguments& command) {
      damaged += check_damaged(library, folder, command);
    });
    CAPTURE(kind);
    CHECK(damaged > 0);
  }
}

}  // namespace
}  // namespace heapscope::test

// The readers parse another process's memory. tests/run gives these tests a heapscope that has sanitizers.
#include <nlohmann/json.hpp>

#include "support/cases.h"
#include "support/catch.h"
#include "support/checks.h"
#include "support/error.h"
#include "support/recording.h"

namespace heapscope::test {
namespace {

void check_damaged(const std::string& library, const Scratch& scratch, Arguments command) {
  command.insert(command.begin(), {"env", "LD_PRELOAD=" + library});
  const Recording recording = record(scratch, command);
  const Outcome leaks = recording.show("leaks");
  const std::string said = recording.outcome.error + leaks.error;
  if (recording.outcome.status != 0 || leaks.status > 2 || contains(said, "Sanitizer") ||
      contains(said, "runtime error")) {
    throw Error("with a damaged heap: {}", said);
  }
  const nlohmann::json summary = recording.ask("summary");
  if (summary["snapshots"].size() < 2 || contains(summary.dump(), "no snapshot \\\"")) {
    throw Error("a damaged heap cost its snapshot: {}", summary["not_seen"].dump());
  }
}

TEST_CASE("the readers give the known answers, and survive damage to each of those heaps") {
  const Scratch scratch;
  const std::string library =
      compile(scratch, source_path("tests/readers/programs/damage.c"), "cc -O1 -shared -fPIC -Wl,-z,now $SRC -o $OUT");
  prepare_objective_c();
  for (const char* kind : {"c", "cpp", "rust", "swift", "objc", "arc", "gobject"}) {
    check_cases(kind, "",
                [&](const Scratch& folder, const Arguments& command) { check_damaged(library, folder, command); });
  }
}

}  // namespace
}  // namespace heapscope::test

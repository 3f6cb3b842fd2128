#include "output/inspection.h"

#include <fmt/core.h>

#include "analysis/graph/leaks.h"
#include "output/leaks.h"
#include "output/processes.h"
#include "output/trace_facts.h"
#include "output/why.h"

namespace heapscope::output {

std::string inspection_text(const trace::Reader& reader) {
  constexpr size_t kHolders = 8, kLeaks = 3;
  std::string text;
  if (!reader.snapshots().empty()) {
    const size_t last = reader.snapshots().size() - 1;
    const std::optional<analysis::Subjects> roots =
        analysis::find_subjects(reader, {last}, analysis::types_named(reader.catalog(), ""), "");
    analysis::TraceLeaks leaks;
    if (roots) {
      const analysis::Retention retention(reader, *roots);
      text = why_text(reader, *roots, retention, kHolders) + '\n';
      leaks = {analysis::group_leaks(roots->graph, retention.verdicts, last), {last}};
    } else {
      leaks = analysis::find_leaks_in(reader, {last});
    }
    text += leaks_text(reader, analysis::Calls(reader.catalog()), leaks, kLeaks, 1);
  }
  for (const std::string& spot : blind_spots(reader, {})) text += spot + '\n';
  const size_t snapshots = reader.snapshots().size();
  return text + fmt::format("Next: {}\n", command_line(snapshots == 0   ? "resident"
                                                       : snapshots == 1 ? "objects"
                                                                        : "growth",
                                                       reader));
}

}  // namespace heapscope::output

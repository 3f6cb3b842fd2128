#include "output/inspection.h"

#include <fmt/core.h>

#include "analysis/graph/leaks.h"
#include "analysis/graph/snapshot_choice.h"
#include "analysis/policy/triage.h"
#include "output/holders.h"
#include "output/leaks.h"
#include "output/processes.h"
#include "output/trace_facts.h"

namespace heapscope::output {
namespace {

std::string holders_and_leaks_text(const trace::Reader& reader) {
  constexpr size_t kLeaks = 3;
  const analysis::Calls calls(reader.catalog());
  const size_t largest = analysis::largest_snapshot(reader).value_or(0), last = reader.snapshots().size() - 1;
  std::string text = snapshot_heading(reader, largest) + '\n';
  analysis::TraceLeaks leaks;
  {
    const analysis::MemoryGraph graph(reader.catalog(), reader.load_snapshot(largest));
    const analysis::Ownership ownership = find_ownership(reader, graph, largest);
    text += holders_text({calls, graph, ownership}) + '\n';
    if (largest == last) leaks = {analysis::group_leaks(graph, ownership.verdicts, last), {last}};
  }
  if (largest != last) leaks = analysis::find_leaks_in(reader, {last});
  analysis::Suppressions none;
  analysis::triage(calls, none, leaks);
  return text + leaks_text(reader, calls, leaks, kLeaks, 1);
}

}  // namespace

std::string inspection_text(const trace::Reader& reader) {
  const trace::Process& process = reader.catalog().processes.front();
  std::string text = process.killed_for_memory ? process_label(process) + " was killed for memory.\n" : "";
  if (!reader.snapshots().empty()) text += holders_and_leaks_text(reader);
  for (const std::string& spot : blind_spots(reader, {})) text += spot + '\n';
  const size_t snapshots = reader.snapshots().size();
  return text + fmt::format("Next: {}\n", command_line(snapshots == 0   ? "resident"
                                                       : snapshots == 1 ? "objects"
                                                                        : "growth",
                                                       reader));
}

}  // namespace heapscope::output

#include "cli/snapshot_options.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/graph/snapshot_choice.h"
#include "cli/trace_options.h"
#include "support/error.h"
#include "support/text.h"

namespace heapscope::cli {

Option snapshot_option(std::string_view usual) {
  return {
      .name = "--snapshot",
      .value = "NAME",
      .help = fmt::format("Use this snapshot instead of {}: its name, its number from 1, 'last' or 'largest'", usual)};
}

std::vector<size_t> chosen_snapshots(const Arguments& arguments, const trace::Reader& reader) {
  const std::vector<bool> processes = chosen_processes(arguments, reader);
  const std::vector<trace::SnapshotInfo>& snapshots = reader.snapshots();
  std::vector<size_t> allowed;
  for (size_t index = 0; index < snapshots.size(); index++) {
    if (processes[snapshots[index].process]) allowed.push_back(index);
  }
  if (arguments.has("--snapshot")) {
    const std::string wanted = arguments.text("--snapshot");
    std::vector<size_t> named, numbered;
    std::vector<std::string_view> names;
    for (const size_t index : allowed) {
      names.push_back(snapshots[index].name);
      if (names.back() == wanted) named.push_back(index);
      if (std::to_string(names.size()) == wanted) numbered.push_back(index);
    }
    if (named.empty() && wanted == "largest" && !allowed.empty()) {
      analysis::sort_largest_first(reader, allowed);
      return allowed;
    }
    if (!named.empty() || wanted != "last") allowed = named.empty() ? numbered : named;
    if (allowed.empty()) throw Error("{} has no snapshot '{}'{}", reader.path(), wanted, suggestion(wanted, names));
  }
  std::sort(allowed.begin(), allowed.end(), [&](size_t a, size_t b) {
    const auto is_later = [&](size_t index) {
      return reader.catalog().processes[snapshots[index].process].pid != reader.catalog().processes[0].pid;
    };
    return std::pair(is_later(a), b) < std::pair(is_later(b), a);
  });
  return allowed;
}

std::vector<size_t> snapshots_for_holders(const Arguments& arguments, const trace::Reader& reader) {
  std::vector<size_t> snapshots = chosen_snapshots(arguments, reader);
  if (!arguments.has("--snapshot")) analysis::sort_largest_first(reader, snapshots);
  return snapshots;
}

}  // namespace heapscope::cli

#include "cli/suppression_options.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <utility>

#include "support/text.h"
#include "support/units.h"

namespace heapscope::cli {
namespace {

// One line for a list, since those that come with Valgrind have hundreds of entries for other errors.
void warn_of_unusable(const std::vector<analysis::Suppression>& list) {
  const auto is_unusable = [](const analysis::Suppression& entry) { return !entry.unusable.empty(); };
  const auto first = std::ranges::find_if(list, is_unusable);
  if (first == list.end()) return;
  const size_t others = std::ranges::count_if(list, is_unusable) - 1;
  spdlog::warn("{}",
               printable(fmt::format(
                   "{}:{}: '{}' cannot hide a leak: {}{}", first->file, first->line, first->name, first->unusable,
                   others == 0 ? "" : fmt::format("; nor can {}", counted(others, "other entry", "other entries")))));
}

}  // namespace

Option suppressions_option() {
  return {.name = "--suppressions",
          .value = "LIST",
          .help = "A file of known leaks: LeakSanitizer's, Valgrind's, or type:NAME; may be repeated",
          .repeatable = true};
}

Option include_known_option() {
  return {.name = "--include-known", .help = "Show and count the findings that are known to be harmless, too"};
}

analysis::Suppressions load_suppressions(const Arguments& arguments) {
  std::vector<analysis::Suppression> entries;
  for (const std::string& path : arguments.all("--suppressions")) {
    std::vector<analysis::Suppression> list = analysis::read_suppressions(path);
    warn_of_unusable(list);
    for (analysis::Suppression& entry : list) entries.push_back(std::move(entry));
  }
  analysis::Suppressions suppressions(std::move(entries));
  suppressions.includes_known = arguments.has("--include-known");
  return suppressions;
}

}  // namespace heapscope::cli

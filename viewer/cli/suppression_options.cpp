#include "cli/suppression_options.h"

#include <utility>

namespace heapscope::cli {

Option suppressions_option() {
  return {.name = "--suppressions",
          .value = "LIST",
          .help = "A file of known leaks: LeakSanitizer's, Valgrind's, or type:NAME; may be repeated",
          .repeatable = true};
}

analysis::Suppressions load_suppressions(const Arguments& arguments) {
  std::vector<analysis::Suppression> entries;
  for (const std::string& path : arguments.all("--suppressions")) {
    for (analysis::Suppression& entry : analysis::read_suppressions(path)) entries.push_back(std::move(entry));
  }
  return analysis::Suppressions(std::move(entries));
}

}  // namespace heapscope::cli

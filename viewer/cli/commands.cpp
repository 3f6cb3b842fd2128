#include "cli/command.h"

// Each NAME(x) stands for `Command x_command()`, which cli/x.cpp defines. This is the order of the help.
// clang-format off
#define HEAPSCOPE_COMMANDS(NAME) \
  /* recording */ \
  NAME(record) NAME(serve_preloaded) NAME(attach) NAME(inspect) NAME(mark) NAME(snapshot) \
  /* reading events */ \
  NAME(summary) NAME(allocations) NAME(refcounts) \
  /* reading snapshots */ \
  NAME(leaks) NAME(why) NAME(objects) NAME(layout) NAME(growth) NAME(resident) \
  /* the page */ \
  NAME(report) NAME(view) \
  /* comparing and exporting */ \
  NAME(diff) NAME(check) NAME(export) \
  /* tools */ \
  NAME(symbolize) NAME(completion) NAME(manual) \
  /* end */
// clang-format on

namespace heapscope::cli {

#define HEAPSCOPE_DECLARE(name) Command name##_command();
HEAPSCOPE_COMMANDS(HEAPSCOPE_DECLARE)

std::vector<Command> all_commands() {
#define HEAPSCOPE_LIST(name) name##_command(),
  return {HEAPSCOPE_COMMANDS(HEAPSCOPE_LIST)};
}

}  // namespace heapscope::cli

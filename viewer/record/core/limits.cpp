#include "record/core/limits.h"

#include <fmt/core.h>
#include <sys/resource.h>

#include "support/units.h"

namespace heapscope::record {

// The kernel hands out the lowest free number, so a high one means that many are in use.
bool can_spare(const Descriptor& descriptor) {
  rlimit limit = {};
  getrlimit(RLIMIT_NOFILE, &limit);
  return descriptor && static_cast<rlim_t>(descriptor.get()) < limit.rlim_cur / 3;
}

std::string address_space_hint() {
  rlimit limit = {};
  getrlimit(RLIMIT_AS, &limit);
  if (limit.rlim_max == RLIM_INFINITY) return "";
  return fmt::format(" (ulimit -v allows the recorder only {})", format_size(limit.rlim_max));
}

}  // namespace heapscope::record

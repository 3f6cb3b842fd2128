#include "support/error.h"

#include <cerrno>
#include <system_error>

namespace heapscope {

std::string errno_text() { return std::generic_category().message(errno); }

}  // namespace heapscope

#pragma once

#include <string_view>

namespace heapscope::trace {

// The Type::kind of tasks that wait. Such a type's name says what they run and where they wait.
inline constexpr std::string_view kSuspendedKind = "suspended task";

}  // namespace heapscope::trace

#pragma once

#include <optional>
#include <string>

namespace heapscope::record {

// Why the loader would not preload the library into this program, or a script's interpreter: "it is statically linked".
std::optional<std::string> why_untraceable(const std::string& name);

bool is_statically_linked(const std::string& path);

}  // namespace heapscope::record

#pragma once

#include <optional>
#include <string>

namespace heapscope::record {

// The file that a shell would run for this word.
std::optional<std::string> find_executable(const std::string& name);

// Why the loader would not preload the library into this program, or a script's interpreter: "it is statically linked".
std::optional<std::string> why_untraceable(const std::string& name);

}  // namespace heapscope::record

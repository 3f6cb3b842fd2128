#include "trace/process_choice.h"

#include "support/text.h"

namespace heapscope::trace {

bool names_program(std::string_view pattern, const std::string& program, std::span<const std::string> arguments) {
  if (pattern.starts_with("./")) pattern.remove_prefix(2);
  const auto matches = [&](std::string_view path) {
    // Without a slash it is about the file's name alone, or `test*` would match every program in tests/.
    if (pattern.find('/') == std::string_view::npos) return glob_matches(pattern, base_name(path));
    return glob_matches(pattern, path) || glob_matches(std::string("*/").append(pattern), path);
  };
  return matches(program) || (!arguments.empty() && matches(arguments.front()));
}

}  // namespace heapscope::trace

#pragma once

#include <optional>
#include <string>

namespace heapscope::test {

// Compares an excerpt that a guide shows with what its commands printed, and returns the first line of the excerpt that
// they did not print in that position. Spacing does not count, and `…` as a word or a line stands for any words or
// lines. Addresses, times and pids may differ freely. Sizes, percentages and counts from 100 on depend on the system's
// libraries, and may differ by a tenth.
std::optional<std::string> first_line_not_printed(const std::string& shown, const std::string& printed);

}  // namespace heapscope::test

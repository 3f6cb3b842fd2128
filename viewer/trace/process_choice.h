#pragma once

#include <span>
#include <string>
#include <string_view>

#include "trace/model/catalog.h"

// Which processes of a tree the user means, when recording and when reading.
namespace heapscope::trace {

// The `untraced_reason` of a process that the user chose not to trace.
inline constexpr std::string_view kLeftOut = "it does not match --process";

// The end of the note that a process gets if only some of its allocations reached the library.
inline constexpr std::string_view kPartlySeen = "; only the calls that it passes on are seen";

// Whether the pattern matches the end of the program's path, from a slash on, or likewise the name that it was started
// by: `python3` is often a link to `python3.11`.
bool names_program(std::string_view pattern, const std::string& program, std::span<const std::string> arguments);

inline bool is_left_out(const Process& process) { return process.untraced_reason == kLeftOut; }

}  // namespace heapscope::trace

#pragma once

#include <string>
#include <vector>

#include "support/recording.h"

// What the header lines of a case ask for. Each function throws Error if the answer is wrong.
namespace heapscope::test {

// The recorded run has to end with `status` and write the same output as an untraced one.
Recording record_unchanged(const Scratch& scratch, const Arguments& command, int status, const Arguments& options);

void check_sites(const Recording& recording, const std::vector<std::string>& expects,
                 const std::vector<std::string>& callers);

void check_case_line(const Scratch& scratch, const std::string& program, const std::string& line);

}  // namespace heapscope::test

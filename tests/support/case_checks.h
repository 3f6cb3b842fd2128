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

// The same for a run that is not recorded, and whose process or core file is inspected when it calls exit. Without
// stacks, a `lost` line asks only for a leak, and a line that needs events asks for nothing.
enum class Subject { kProcess, kCore };
void check_inspected_case_line(const Scratch& scratch, const std::string& program, const std::string& line,
                               Subject subject);

}  // namespace heapscope::test

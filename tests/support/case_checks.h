#pragma once

#include <functional>
#include <string>
#include <vector>

#include "support/recording.h"

// What the header lines of a case ask for. Each function throws Error if the answer is wrong.
namespace heapscope::test {

// One run of a case's program.
struct CaseRun {
  std::string label;
  Arguments arguments;
  Arguments options;  // of `record`
  int status = 0;
  std::function<void(const Recording&)> check;
};

CaseRun run_for_sites(int status, const std::vector<std::string>& expects, const std::vector<std::string>& callers);
CaseRun run_for_case_line(const std::string& line);

// Both runs have to end with `status`, and write the same output.
void require_unchanged(const Outcome& plain, const Outcome& traced, int status);

// Runs the program untraced and recorded, and checks the recording.
void check_run(const Scratch& scratch, const std::string& program, const CaseRun& wanted);

// The same for a run that is not recorded, and whose process or core file is inspected when it calls exit. Without
// stacks, a `lost` line asks only for a leak, and a line that needs events asks for nothing.
enum class Subject { kProcess, kCore };
void check_inspected_case_line(const Scratch& scratch, const std::string& program, const std::string& line,
                               Subject subject);

}  // namespace heapscope::test

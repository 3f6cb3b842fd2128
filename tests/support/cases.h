#pragma once

#include <functional>
#include <string>

#include "support/case_checks.h"
#include "support/command.h"
#include "support/scratch.h"

namespace heapscope::test {

// Builds, records and checks each program in tests/cases/KIND whose name ends in `suffix`, two builds at a time.
// Every check is one assertion of the calling test. tests/cases/README.md explains the header lines.
// With HEAPSCOPE_CASE=TEXT in the environment, only the programs with TEXT in their name run.
// `also` is a further check of a program, with the argument of its first `case` line, and throws if that fails. With
// one, each program is built in the first of its ways only.
using ProgramCheck = std::function<void(const Scratch& scratch, const Arguments& command)>;
void check_cases(const std::string& kind, const std::string& suffix = "", const ProgramCheck& also = nullptr);

// Builds one program of tests/cases in the first of its ways, and checks its `case` lines without a recording.
void check_inspected_case(const std::string& file, Subject subject = Subject::kProcess);

// What the header lines of a program ask for: the shell lines that build it, and its runs.
std::vector<std::string> builds_of(const std::string& source);
std::vector<CaseRun> runs_of(const std::string& source);

// Sets what the programs in Objective-C need in the environment.
void prepare_objective_c();

}  // namespace heapscope::test

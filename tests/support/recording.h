#pragma once

#include <nlohmann/json_fwd.hpp>

#include <string>
#include <vector>

#include "support/command.h"
#include "support/scratch.h"

// Building programs, recording them with the built heapscope, and asking it about them. Failures throw Error.
namespace heapscope::test {

// The shell lines that build a source of this language, by its suffix: two compilers or two levels of optimisation.
std::vector<std::string> usual_builds(const std::string& source);

// Builds `source` with a shell line that uses $SRC and $OUT, or in the first usual way, and returns the program's path
// in `scratch`. C and C++ compilers find heapscope.h.
std::string compile(const Scratch& scratch, const std::string& source, const std::string& line = "");

Outcome heapscope(const Arguments& arguments, const RunOptions& options = {});

// `heapscope VERB TRACE ARGUMENTS --json`, which has to end with 0, or with the 1 of a finding.
nlohmann::json ask(const std::string& verb, const std::string& trace, const Arguments& arguments = {});

struct Recording {
  std::string trace;  // its path
  Outcome outcome;    // of `record`, whatever its status

  nlohmann::json ask(const std::string& verb, const Arguments& arguments = {}) const;
  Outcome show(const std::string& verb, const Arguments& arguments = {}) const;  // as text, whatever its status
};

// Runs `heapscope record OPTIONS -- COMMAND` in `scratch`. Each call has a trace of its own.
Recording record(const Scratch& scratch, const Arguments& command, const Arguments& options = {},
                 const Arguments& environment = {});

}  // namespace heapscope::test

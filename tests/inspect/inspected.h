#pragma once

#include "services/service.h"

namespace heapscope::test {

// One of programs/, built once.
inline const std::string& inspected_program(const std::string& name) {
  static const Scratch scratch;
  static std::map<std::string, std::string> built;
  const std::string compiler = name.ends_with(".c") ? "gcc" : "g++";
  std::string& path = built[name];
  if (path.empty()) {
    path = compile(scratch, source_path("tests/inspect/programs/" + name), compiler + " -O1 -g -pthread $SRC -o $OUT");
  }
  return path;
}

// Runs `heapscope inspect`, which has to succeed.
inline Recording inspect(const Scratch& scratch, const std::string& pid, Arguments options = {}) {
  options.insert(options.begin(), {"inspect", pid, "-o", scratch / "inspected", "--force"});
  Recording recording = {scratch / "inspected", heapscope(options)};
  INFO(recording.outcome.error);
  REQUIRE(recording.outcome.status == 0);
  return recording;
}

// Stale pointers may hide the last few.
inline void check_finds_the_cycles(const nlohmann::json& leaks) {
  REQUIRE(leaks["cycles"].size() == 1);
  CHECK(leaks["cycles"][0]["count"] > 990);
  CHECK(leaks["cycles"][0]["weaken"]["field"] == "retry");
  CHECK(leaks["lost"].empty());
}

inline bool says(const Outcome& outcome, const std::string& text) { return absl::StrContains(outcome.output, text); }

}  // namespace heapscope::test

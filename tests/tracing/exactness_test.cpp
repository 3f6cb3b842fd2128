#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "support/catch.h"
#include "support/recording.h"
#include "tracing/real_programs.h"

namespace heapscope::test {
namespace {

// The number that follows `label` in Valgrind's report; 0 if it has no such line.
double number_after(const std::string& report, const std::string& label) {
  const size_t start = report.find(label);
  if (start == std::string::npos) return 0;
  std::string digits = report.substr(start + label.size(), 20);
  std::erase(digits, ',');
  return std::stod(digits);
}

TEST_CASE("random histories on several threads equal the program's own account") {
  const Scratch scratch;
  const std::string program = compile(scratch, source_path("tests/tracing/programs/random_history.cpp"));
  for (const std::string seed : {"0", "1", "2", "3"}) {
    const Recording recording = record(scratch, {program, seed});
    const nlohmann::json rows = recording.ask("allocations", {"--by", "stack"})["rows"];
    std::string account;
    for (const std::string site : {"site_0", "site_1", "site_2", "site_3"}) {
      const auto sum = [&](const char* key) {
        uint64_t total = 0;
        for (const auto& row : rows) total += row["stack"][0]["function"] == site ? row[key].get<uint64_t>() : 0;
        return total;
      };
      account +=
          fmt::format("{} {} {} {}\n", sum("count"), sum("bytes"), sum("persistent_count"), sum("persistent_bytes"));
    }
    CHECK(account == recording.outcome.output);
    CHECK(recording.ask("leaks")["leaked_count"] == 0);
  }
}

TEST_CASE("real programs allocate as often as memcheck says, and leak only where it finds a leak") {
  const Scratch scratch;
  const Arguments environment = {"PYTHONMALLOC=malloc", "PYTHONHASHSEED=0"};
  for (const Arguments& program : kRealPrograms) {
    INFO(program[0]);
    Arguments checked = {"valgrind", "--undef-value-errors=no", "--run-libc-freeres=no", "--run-cxx-freeres=no"};
    checked.insert(checked.end(), program.begin(), program.end());
    const Outcome memcheck = run(checked, {.folder = scratch.path(), .environment = environment});
    const Recording recording = record(scratch, program, {}, environment);
    CHECK(recording.outcome.output == memcheck.output);
    const double allocations = recording.ask("summary")["allocations"];
    CHECK(std::abs(allocations / number_after(memcheck.error, "total heap usage:") - 1) < 0.005);
    CHECK(recording.ask("leaks")["leaked_bytes"] <=
          number_after(memcheck.error, "definitely lost:") + number_after(memcheck.error, "indirectly lost:"));
  }
}

}  // namespace
}  // namespace heapscope::test

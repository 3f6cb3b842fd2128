#pragma once

#include <cstddef>
#include <string>

#include "analysis/policy/check.h"
#include "output/writers/json_writer.h"

namespace heapscope::output {

struct CheckReport {
  const trace::Reader& reader;
  const analysis::Calls& calls;
  const analysis::CheckOutcome& outcome;
  const analysis::Suppressions& suppressions;
  size_t limit = 0;  // of leaks
};

std::string check_text(const CheckReport& report);
void write_check(JsonWriter& json, const CheckReport& report);

// One test case for each measure, and one for each test that leaks.
std::string check_junit(const CheckReport& report);

// For a check that reached no verdict, so that a CI server shows the error and not an older run's pass.
std::string error_junit(const std::string& trace_path, const std::string& message);

}  // namespace heapscope::output

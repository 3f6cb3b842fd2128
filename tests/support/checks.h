#pragma once

#include <algorithm>
#include <nlohmann/json.hpp>
#include <string>

#include "support/catch.h"
#include "support/command.h"

namespace heapscope::test {

inline bool contains(const std::string& text, const std::string& part) { return text.find(part) != std::string::npos; }

inline void check_says(const std::string& text, const std::string& part) {
  CAPTURE(text, part);
  CHECK(contains(text, part));
}

// The first of a JSON answer's rows that has this value, of which there must be one.
inline nlohmann::json row_of(const nlohmann::json& rows, const std::string& key, const std::string& value) {
  const auto row = std::find_if(rows.begin(), rows.end(), [&](const auto& one) { return one.at(key) == value; });
  CAPTURE(key, value);
  REQUIRE(row != rows.end());
  return *row;
}

// Nothing but one line that names the cause.
inline void check_refused(const Outcome& outcome, const std::string& cause, int status = 2) {
  INFO(outcome.error);
  CHECK(outcome.status == status);
  CHECK(outcome.output.empty());
  CHECK(outcome.error.find('\n') + 1 == outcome.error.size());
  check_says(outcome.error, cause);
}

}  // namespace heapscope::test

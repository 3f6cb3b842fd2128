#include "native/stated_leaks.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

#include "analysis/graph/links.h"
#include "support/catch.h"

namespace heapscope::test {
namespace {

using Statements = std::multiset<std::string>;

Statements statements_in(const std::string& source) {
  Statements statements;
  std::istringstream lines(read_file(source));
  for (std::string line; std::getline(lines, line);) {
    for (const char* mark : {"// cycle: ", "// likely: ", "// lost: "}) {
      if (const size_t at = line.find(mark); at != std::string::npos) statements.insert(line.substr(at));
    }
  }
  return statements;
}

// Leaves out what differs between the libraries: the names of their own types, and whether a value has a block.
std::string spell_step(const nlohmann::json& edge) {
  std::string from = absl::StrReplaceAll(edge["from"].get<std::string>(), {{"shapes::", ""}, {"holders::", ""}});
  if (from.find("{closure_env#") != std::string::npos) from = "closure";  // dwz parts it from the line of its code
  const std::string field = edge["field"];
  if (from.starts_with("std::")) return field.empty() ? "" : "." + field;
  return " " + from.substr(0, from.find(" at ")) + "." + absl::StrReplaceAll(field, {{" captures ", " lambda."}});
}

}  // namespace

void check_stated_leaks(const Build& build, const Recording& recording) {
  INFO(build.line);
  const nlohmann::json leaks = recording.ask("leaks");
  const Statements stated = statements_in(build.source);
  Statements reported;
  for (const nlohmann::json& cycle : leaks["cycles"]) {
    const bool is_likely = cycle["likely"];
    std::string ring = is_likely ? "// likely:" : "// cycle:";
    for (const nlohmann::json& edge : cycle["edges"]) {
      CHECK((is_likely || edge["strength"] == "strong"));
      ring += spell_step(edge);
    }
    reported.insert(stated.contains(analysis::without_indexes(ring)) ? analysis::without_indexes(ring) : ring);
  }
  std::map<std::string, int> lost;
  for (const nlohmann::json& group : leaks["lost"])
    lost[group["type"].is_null() ? "?" : group["type"]] += group["structures"].get<int>();
  for (const auto& [type, count] : lost)
    reported.insert("// lost: " + type + (count == 1 ? "" : " " + std::to_string(count)));
  CHECK(absl::StrJoin(reported, "\n") == absl::StrJoin(stated, "\n"));
}

}  // namespace heapscope::test

#include "support/recording.h"

#include <nlohmann/json.hpp>

#include <atomic>
#include <filesystem>

#include "support/error.h"

namespace heapscope::test {
namespace {

Arguments joined(Arguments first, const Arguments& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace

std::vector<std::string> usual_builds(const std::string& source) {
  const std::string files = " \"$SRC\" -o \"$OUT\"";
  if (source.ends_with(".c")) return {"cc -O2 -g -pthread" + files};
  if (source.ends_with(".cpp")) {
    return {"g++ -O2 -g -std=c++20 -pthread" + files, "clang++ -O2 -g -std=c++20 -pthread" + files};
  }
  if (source.ends_with(".rs")) {
    return {"rustc -g -C opt-level=0 --edition 2021" + files, "rustc -g -C opt-level=3 --edition 2021" + files};
  }
  if (source.ends_with(".swift")) {
    return {"swiftc -Onone -g -module-name app" + files, "swiftc -O -g -module-name app" + files};
  }
  throw Error("{} needs a build line", source);
}

std::string compile(const Scratch& scratch, const std::string& source, const std::string& line) {
  std::string program = scratch / std::filesystem::path(source).stem().string();
  output_of({"sh", "-c", line.empty() ? usual_builds(source).front() : line},
            {.folder = scratch.path(),
             .environment = {"SRC=" + source, "OUT=" + program, "CPATH=" + source_path("preload/include")},
             .timeout = std::chrono::seconds(300)});
  return program;
}

Outcome heapscope(const Arguments& arguments, const RunOptions& options) {
  return run(joined({build_path("bin/heapscope")}, arguments), options);
}

nlohmann::json ask(const std::string& verb, const std::string& trace, const Arguments& arguments) {
  const Outcome outcome = heapscope(joined(joined({verb, trace}, arguments), {"--json"}));
  const bool finding = outcome.status == 1 && (verb == "leaks" || verb == "check");
  if (outcome.status != 0 && !finding) throw Error("{} ended with status {}: {}", verb, outcome.status, outcome.error);
  return nlohmann::json::parse(outcome.output);
}

nlohmann::json Recording::ask(const std::string& verb, const Arguments& arguments) const {
  return test::ask(verb, trace, arguments);
}

Outcome Recording::show(const std::string& verb, const Arguments& arguments) const {
  return heapscope(joined({verb, trace}, arguments));
}

Recording record(const Scratch& scratch, const Arguments& command, const Arguments& options,
                 const Arguments& environment) {
  static std::atomic<int> recordings = 0;
  const std::string trace = scratch / fmt::format("{}.heapscope", ++recordings);
  const Arguments arguments = joined(joined({"record", "-o", trace}, options), joined({"--"}, command));
  return {trace, heapscope(arguments, {.folder = scratch.path(), .environment = environment})};
}

}  // namespace heapscope::test

#pragma once

#include <absl/strings/match.h>
#include <nlohmann/json.hpp>

#include <csignal>
#include <map>
#include <string>

#include "support/checks.h"
#include "support/recording.h"

namespace heapscope::test {

// One of programs/, built once.
inline const std::string& service_program(const std::string& name) {
  static const Scratch scratch;
  static std::map<std::string, std::string> built;
  const std::string compiler = name.ends_with(".c") ? "gcc" : "g++";
  std::string& path = built[name];
  if (path.empty())
    path = compile(scratch, source_path("tests/services/programs/" + name), compiler + " -O1 -g -pthread $SRC -o $OUT");
  return path;
}

// A program that says "ready PID", and ends with 0 on SIGTERM.
class Service {
 public:
  explicit Service(const Arguments& command, const RunOptions& options = {}) : child(command, options) {
    child.wait_for_text("ready ");
    pid = std::to_string(std::stoi(child.output().substr(std::string("ready ").size())));
  }

  void check_ends_well() {
    kill(std::stoi(pid), SIGTERM);
    const Outcome outcome = child.wait();
    INFO(outcome.error);
    CHECK(outcome.status == 0);
  }

  Child child;
  std::string pid;
};

// Redis on a socket in the scratch folder. `prefix` may record it.
class Redis {
 public:
  explicit Redis(const Scratch& scratch, Arguments prefix = {})
      : socket(scratch / "redis"), server(command(std::move(prefix))) {
    server.wait_for_text("eady to accept connections");
  }

  std::string ask(Arguments words) const {
    words.insert(words.begin(), {"redis-cli", "-s", socket});
    return output_of(words);
  }

  const std::string socket;
  Child server;

 private:
  Arguments command(Arguments words) const {
    words.insert(words.end(), {"redis-server", "--port", "0", "--unixsocket", socket, "--save", ""});
    return words;
  }
};

inline bool stack_has(const nlohmann::json& row, const std::string& function) {
  return std::any_of(row["stack"].begin(), row["stack"].end(), [&](const nlohmann::json& frame) {
    return frame["function"].is_string() && absl::StrContains(frame["function"].get<std::string>(), function);
  });
}

// The sum of one key over the rows whose stack has this function.
inline double sum_at(const nlohmann::json& rows, const std::string& function, const std::string& key) {
  double sum = 0;
  for (const nlohmann::json& row : rows) sum += stack_has(row, function) ? row[key].get<double>() : 0;
  return sum;
}

}  // namespace heapscope::test

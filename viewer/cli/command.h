#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace heapscope::cli {

inline constexpr int kSuccess = 0;
inline constexpr int kFindings = 1;
inline constexpr int kFailure = 2;

struct Option {
  std::string name;   // "--json", "-o,--output", or without a dash a positional argument: "FILE"
  std::string value;  // what its value is called in the help; empty for a flag or a positional argument
  std::string help;
  std::vector<std::string> choices;  // if not empty, the only values that it takes
  std::string implicit;              // makes the value optional: `--name` means `--name=IMPLICIT`
  bool required = false;
  bool repeatable = false;
  bool hidden = false;
};

// What was typed. An option is asked for by its last name: "--output", "FILE".
// A value that cannot be understood throws Error.
class Arguments {
 public:
  bool has(std::string_view name) const;
  std::string text(std::string_view name, std::string_view otherwise = {}) const;
  std::vector<std::string> all(std::string_view name) const;
  std::optional<uint64_t> count(std::string_view name) const;
  std::optional<uint64_t> size(std::string_view name) const;      // in bytes
  std::optional<uint64_t> duration(std::string_view name) const;  // in nanoseconds
  std::optional<double> percent(std::string_view name) const;     // 1 is 100%

  std::vector<std::pair<std::string, std::string>> values;  // name and value
  std::vector<std::string> program;                         // PROGRAM ARGS, untouched; may be empty
};

struct Command {
  std::string name;
  std::string summary;  // one line, without a full stop
  std::string example;  // one command a line
  std::vector<Option> options;
  int (*run)(const Arguments&) = nullptr;  // returns the exit status; an exception becomes one line and kFailure
  bool takes_program = false;              // ends in `[--] PROGRAM ARGS`
  bool hidden = false;
};

// For an option whose choices stand for values: their names, and the value of one, or of the first for no name.
template <typename Value, size_t kCount>
std::vector<std::string> names_of(const std::pair<std::string_view, Value> (&choices)[kCount]) {
  std::vector<std::string> names;
  for (const auto& choice : choices) names.emplace_back(choice.first);
  return names;
}

template <typename Value, size_t kCount>
Value chosen(const std::pair<std::string_view, Value> (&choices)[kCount], std::string_view name) {
  for (const auto& choice : choices) {
    if (choice.first == name) return choice.second;
  }
  return choices[0].second;
}

// In the order of the help.
std::vector<Command> all_commands();

// `words` follow the command's name. Gives nothing if it printed the help instead.
std::optional<Arguments> parse_arguments(const Command& command, std::span<const std::string> words);

// The whole program; `words` follow its name.
int run(std::span<const std::string> words);

void print(std::string_view text);  // to standard output; `run` reports a failed write

}  // namespace heapscope::cli

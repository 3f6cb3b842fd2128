// The only file that includes CLI11, which is slow to compile.
#include <fmt/ranges.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>

#include "cli/command.h"
#include "cli/help.h"
#include "support/error.h"
#include "support/text.h"

namespace heapscope::cli {
namespace {

std::string last_name(const Option& option) { return option.name.substr(option.name.rfind(',') + 1); }

CLI::Option* declare(CLI::App& app, const Option& option) {
  if (!option.implicit.empty()) return app.add_flag(fmt::format("{}{{{}}}", option.name, option.implicit));
  if (option.value.empty() && option.name.starts_with('-')) return app.add_flag(option.name)->disable_flag_override();
  CLI::Option* declared = app.add_option(option.name);
  if (!option.repeatable) return declared;
  return option.name.starts_with('-') ? declared->take_all() : declared->expected(-1)->allow_extra_args();
}

[[noreturn]] void refuse_word(const Command& command, const std::string& word) {
  if (!word.starts_with('-'))
    throw Error("'{}' is one argument too many; see 'heapscope {} --help'", word, command.name);
  std::vector<std::string> names;
  for (const Option& option : command.options) {
    if (!option.hidden) names.push_back(last_name(option));
  }
  const std::string name = word.substr(0, word.find('='));
  const std::string hint = suggestion(name, std::vector<std::string_view>(names.begin(), names.end()));
  throw Error("{} has no option {}{}", command.name, name,
              hint.empty() ? fmt::format("; see 'heapscope {} --help'", command.name) : hint);
}

void check_choice(const Option& option, const std::string& value) {
  const auto& choices = option.choices;
  if (choices.empty() || std::find(choices.begin(), choices.end(), value) != choices.end()) return;
  throw Error("{} takes one of {}, not '{}'{}", last_name(option), fmt::join(choices, ", "), value,
              suggestion(value, std::vector<std::string_view>(choices.begin(), choices.end())));
}

}  // namespace

std::optional<Arguments> parse_arguments(const Command& command, std::span<const std::string> words) {
  CLI::App app;
  app.allow_extras()->prefix_command(command.takes_program);
  std::vector<CLI::Option*> declared;
  declared.reserve(command.options.size());
  for (const Option& option : command.options) declared.push_back(declare(app, option));
  try {
    app.parse(std::vector<std::string>(words.rbegin(), words.rend()));
  } catch (const CLI::CallForHelp&) {
    print(command_help(command));
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw Error("{}; see 'heapscope {} --help'", error.what(), command.name);
  }

  Arguments arguments;
  std::vector<std::string> rest = app.remaining();
  const bool after_dashes = !rest.empty() && rest.front() == "--";
  if (after_dashes) rest.erase(rest.begin());
  if (!rest.empty() && (!command.takes_program || (!after_dashes && rest.front().starts_with('-')))) {
    refuse_word(command, rest.front());
  }
  arguments.program = std::move(rest);

  for (size_t index = 0; index < declared.size(); ++index) {
    const Option& option = command.options[index];
    if (option.required && declared[index]->count() == 0) {
      throw Error("{} needs {}, as in: {}", command.name, last_name(option),
                  command.example.substr(0, command.example.find('\n')));
    }
    for (const std::string& value : declared[index]->results()) {
      check_choice(option, value);
      arguments.values.emplace_back(last_name(option), value);
    }
  }
  return arguments;
}

}  // namespace heapscope::cli

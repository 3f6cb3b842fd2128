#include "cli/help.h"

#include <absl/strings/str_replace.h>
#include <fmt/ranges.h>

namespace heapscope::cli {

std::string spell_option(const Option& option) {
  std::string names = absl::StrReplaceAll(option.name, {{",", ", "}});
  if (!option.implicit.empty()) return fmt::format("{}[={}]", names, option.value);
  return option.value.empty() ? names : fmt::format("{} {}", names, option.value);
}

std::string command_usage(const Command& command) {
  std::string usage;
  for (const Option& option : command.options) {
    if (option.hidden) continue;
    if (!option.name.starts_with('-')) {
      usage += option.required ? " " + option.name : fmt::format(" [{}]", option.name);
    } else if (option.required) {
      usage += fmt::format(" {} {}", option.name.substr(0, option.name.find(',')), option.value);
    }
  }
  return fmt::format("heapscope {}{} [OPTIONS]{}", command.name, usage,
                     command.takes_program ? " -- PROGRAM [ARGS]" : "");
}

std::string program_help(std::span<const Command> commands) {
  std::string text =
      "heapscope traces allocations, finds leaks, and names what keeps memory alive.\n\n"
      "Usage: heapscope COMMAND [OPTIONS]\n\nCommands:\n";
  for (const Command& command : commands) {
    if (!command.hidden) text += fmt::format("  {:<13}{}\n", command.name, command.summary);
  }
  return text +
         "\nExample:\n"
         "  heapscope record -o app.heapscope -- ./app\n"
         "  heapscope summary app.heapscope\n\n"
         "'heapscope COMMAND --help' explains a command; 'heapscope --version' prints the version.\n";
}

std::string command_help(const Command& command) {
  std::string list;
  for (const Option& option : command.options) {
    if (option.hidden) continue;
    list += fmt::format("  {:<24} {}\n", spell_option(option), option.help);
    if (!option.choices.empty()) list += fmt::format("  {:<24} One of: {}\n", "", fmt::join(option.choices, ", "));
  }
  return fmt::format("{}.\n\nUsage: {}\n\n{}\nExample:\n  {}\n", command.summary, command_usage(command), list,
                     absl::StrReplaceAll(command.example, {{"\n", "\n  "}}));
}

}  // namespace heapscope::cli

#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <fmt/ranges.h>

#include "cli/command.h"
#include "support/text.h"

namespace heapscope::cli {
namespace {

std::vector<Command> completed_commands() {
  std::vector<Command> commands = all_commands();
  std::erase_if(commands, [](const Command& command) { return command.hidden; });
  for (Command& command : commands) {
    std::erase_if(command.options, [](const Option& option) { return option.hidden || !option.name.starts_with('-'); });
    command.options.push_back({.name = "--help", .help = "Explain the command"});
  }
  return commands;
}

std::vector<std::string> spellings_of(const Option& option) { return absl::StrSplit(option.name, ','); }
bool needs_value(const Option& option) { return !option.value.empty() && option.implicit.empty(); }

// Where the function offers nothing, bash completes file names.
std::string bash_completion() {
  std::string names, options, choices;
  for (const Command& command : completed_commands()) {
    names += ' ' + command.name;
    std::string spellings;
    for (const Option& option : command.options) {
      for (const std::string& name : spellings_of(option)) {
        spellings += ' ' + name;
        if (option.choices.empty()) continue;
        choices += fmt::format("    {}:{}:*) words='{}' ;;\n", command.name, name, fmt::join(option.choices, " "));
      }
    }
    options += fmt::format("    {}:*:-*) words='{}' ;;\n", command.name, spellings.substr(1));
  }
  return fmt::format(R"sh(_heapscope() {{
  local words=
  [[ " ${{COMP_WORDS[*]:0:COMP_CWORD}} " == *" -- "* ]] || case ${{COMP_WORDS[1]}}:$3:$2 in
{}{}  esac
  ((COMP_CWORD > 1)) || words='{}'
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$2")
}}
complete -o default -F _heapscope heapscope
)sh",
                     choices, options, names.substr(1));
}

std::string zsh_completion() {
  std::string names, cases;
  for (const Command& command : completed_commands()) {
    names += fmt::format("\n    {}", shell_quote(command.name + ':' + command.summary));
    cases += fmt::format("  {}) _arguments -S", command.name);
    for (const Option& option : command.options) {
      const std::string help = absl::StrReplaceAll(option.help, {{"[", "\\["}, {"]", "\\]"}});
      const std::string values =
          option.choices.empty() ? "_files" : fmt::format("({})", fmt::join(option.choices, " "));
      for (const std::string& name : spellings_of(option)) {
        const std::string value = needs_value(option) ? ":value:" + values : "";
        cases += " \\\n    " + shell_quote(fmt::format("{}{}[{}]{}", option.repeatable ? "*" : "", name, help, value));
      }
    }
    cases += command.takes_program ? " '*::program:_normal' ;;\n" : " '*:file:_files' ;;\n";
  }
  return fmt::format(R"sh(#compdef heapscope
if ((CURRENT == 2)); then
  local -a subcommands=({})
  _describe command subcommands
  return
fi
shift words
((CURRENT--))
case $words[1] in
{}esac
)sh",
                     names, cases);
}

std::string fish_completion() {
  std::string text;
  for (const Command& command : completed_commands()) {
    text += fmt::format("complete -c heapscope -n __fish_use_subcommand -f -a {} -d {}\n", command.name,
                        shell_quote(command.summary));
    for (const Option& option : command.options) {
      text += fmt::format("complete -c heapscope -n '__fish_seen_subcommand_from {}'", command.name);
      for (const std::string& name : spellings_of(option)) {
        text += name.starts_with("--") ? " -l " + name.substr(2) : " -s " + name.substr(1);
      }
      if (needs_value(option)) text += " -r";
      if (!option.choices.empty()) text += fmt::format(" -f -a '{}'", fmt::join(option.choices, " "));
      text += fmt::format(" -d {}\n", shell_quote(option.help));
    }
  }
  return text;
}

int run_completion(const Arguments& arguments) {
  const std::string shell = arguments.text("SHELL");
  print(shell == "bash" ? bash_completion() : shell == "zsh" ? zsh_completion() : fish_completion());
  return kSuccess;
}

}  // namespace

Command completion_command() {
  return {.name = "completion",
          .summary = "Print the script with which a shell completes commands and options",
          .example = "source <(heapscope completion bash)",
          .options = {{.name = "SHELL", .help = "The shell", .choices = {"bash", "zsh", "fish"}, .required = true}},
          .run = run_completion};
}

}  // namespace heapscope::cli

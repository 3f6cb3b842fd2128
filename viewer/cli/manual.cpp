#include <absl/strings/str_replace.h>
#include <fmt/ranges.h>

#include "cli/command.h"
#include "cli/help.h"

namespace heapscope::cli {
namespace {

constexpr const char* kManualOpening = R"roff(.SH NAME
heapscope \- trace allocations, find leaks, and name what keeps memory alive
.SH SYNOPSIS
.B heapscope
.I COMMAND
.RI [ OPTIONS ]
.SH DESCRIPTION
.B heapscope record
runs an unchanged program and writes every allocation with its stack, and the memory graph at exit, to one trace.
The other commands read a trace, also on a machine that has none of the traced binaries.
A trace holds no contents of the heap and no environment.
.SH COMMANDS
)roff";

constexpr const char* kManualClosing = R"roff(.SH ENVIRONMENT
.TP
.B HEAPSCOPE_OUTPUT
With LD_PRELOAD=libheapscope.so, traces a program whose command cannot be changed, and names the trace.
.TP
.B HEAPSCOPE_OPTIONS
Options of record for such a run.
.TP
.B DEBUGINFOD_URLS
Servers from which symbolize may fetch debug files.
.SH EXIT STATUS
record exits with the status of the program.
The other commands exit with 0, with 1 if leaks or check finds something, and with 2 on an error.
.SH SEE ALSO
The guides and the reference, in share/doc/heapscope of the installation.
)roff";

// The zero-width \& keeps a line that starts with a dot or a quote from being a request.
std::string roff_text(const std::string& text) {
  return "\\&" + absl::StrReplaceAll(text, {{"\\", "\\e"}, {"-", "\\-"}, {"'", "\\(aq"}, {"\n", "\n\\&"}});
}

int run_manual(const Arguments& /*arguments*/) {
  std::string text =
      fmt::format(".TH HEAPSCOPE 1 \"\" \"heapscope {}\"\n.nh\n.ad l\n{}", HEAPSCOPE_VERSION, kManualOpening);
  for (const Command& command : all_commands()) {
    if (command.hidden) continue;
    text += fmt::format(".SS {}\n{}.\n", roff_text(command_usage(command)), roff_text(command.summary));
    for (const Option& option : command.options) {
      if (option.hidden) continue;
      text += fmt::format(".TP\n\\fB{}\\fR\n{}.\n", roff_text(spell_option(option)), roff_text(option.help));
      if (!option.choices.empty())
        text += roff_text(fmt::format("One of: {}.", fmt::join(option.choices, ", "))) + '\n';
    }
    text += fmt::format(".PP\nExample:\n.RS\n.EX\n{}\n.EE\n.RE\n", roff_text(command.example));
  }
  print(text + kManualClosing);
  return kSuccess;
}

}  // namespace

Command manual_command() {
  return {.name = "manual", .summary = "Print the source of the manual page", .run = run_manual, .hidden = true};
}

}  // namespace heapscope::cli

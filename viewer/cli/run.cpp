#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <cstdio>
#include <cstdlib>

#include "cli/command.h"
#include "cli/help.h"
#include "process/core/unpacking.h"
#include "support/error.h"
#include "support/text.h"

namespace heapscope::cli {
namespace {

// Standard output is for results, and under `record` it is the program's.
void log_to_standard_error() {
  spdlog::set_default_logger(
      std::make_shared<spdlog::logger>("heapscope", std::make_shared<spdlog::sinks::stderr_sink_mt>()));
  spdlog::set_pattern("heapscope: %v");
  if (std::getenv("HEAPSCOPE_DEBUG")) spdlog::set_level(spdlog::level::debug);
}

int run_command(const Command& command, const Arguments& arguments) {
  try {
    return command.run(arguments);
  } catch (const Error&) {
    for (const auto& [name, path] : arguments.values) {
      if (command.name == "inspect" || name.starts_with('-') || !process::is_core_file(path)) continue;
      throw Error("{} is a core file; make a trace of it with: heapscope inspect {}", path, shell_quote(path));
    }
    throw;
  }
}

int dispatch(std::span<const std::string> words) {
  const std::vector<Command> commands = all_commands();
  if (words.empty()) {
    std::fputs(program_help(commands).c_str(), stderr);
    return kFailure;
  }
  if (words[0] == "--version" || words[0] == "version") {
    print("heapscope " HEAPSCOPE_VERSION "\n");
    return kSuccess;
  }
  if (words[0] == "--help" || words[0] == "-h" || words[0] == "help") {
    if (words.size() > 1) return dispatch(std::vector<std::string>{words[1], "--help"});
    print(program_help(commands));
    return kSuccess;
  }
  std::vector<std::string_view> names;
  for (const Command& command : commands) {
    if (command.name == words[0]) {
      const std::optional<Arguments> arguments = parse_arguments(command, words.subspan(1));
      return arguments ? run_command(command, *arguments) : kSuccess;
    }
    if (!command.hidden) names.push_back(command.name);
  }
  const std::string hint = suggestion(words[0], names);
  throw Error("there is no command '{}'{}", words[0], hint.empty() ? "; see 'heapscope --help'" : hint);
}

}  // namespace

int run(std::span<const std::string> words) {
  log_to_standard_error();
  try {
    const int status = dispatch(words);
    if (std::fflush(stdout) != 0 || std::ferror(stdout)) throw Error("cannot write the output: {}", errno_text());
    return status;
  } catch (const std::bad_alloc&) {
    spdlog::error("out of memory");
  } catch (const std::exception& error) {
    spdlog::error("{}", printable(error.what()));
  }
  return kFailure;
}

}  // namespace heapscope::cli

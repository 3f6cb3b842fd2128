#pragma once

#include <span>
#include <string>

#include "cli/command.h"

namespace heapscope::cli {

std::string spell_option(const Option& option);
std::string command_usage(const Command& command);
std::string program_help(std::span<const Command> commands);
std::string command_help(const Command& command);

}  // namespace heapscope::cli

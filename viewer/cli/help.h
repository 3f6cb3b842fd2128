#pragma once

#include <span>
#include <string>

#include "cli/command.h"

namespace heapscope::cli {

std::string program_help(std::span<const Command> commands);
std::string command_help(const Command& command);

}  // namespace heapscope::cli

#pragma once

#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

#include "abi/blocks.h"
#include "symbols/module_file.h"
#include "trace/model/type.h"

namespace heapscope::readers::blocks {

using Literal = protocol::blocks::Literal<protocol::Remote>;

// "block in scenario at loop.c:17", from the block's function at this address of its module.
void name_block(symbols::ModuleFile& module, uint64_t function, trace::Type& type);

// The captures that debug information lists, each pointer as a raw one.
std::vector<trace::Field> declared_captures(symbols::ModuleFile& module, uint64_t function);

enum class Capture : char { kStrong = 's', kWeak = 'w', kObject = 'o', kBlock = 'b', kCell = 'r' };

// clang names a block's copy helper after what it does at each offset, as in __copy_helper_block_e8_32s40w48r.
std::map<uint64_t, Capture> captures_in_helper_name(std::string_view symbol);

}  // namespace heapscope::readers::blocks

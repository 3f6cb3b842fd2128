#include "platform/common/moved_code.h"

#include <algorithm>

#include "abi/aarch64.h"
#include "platform/aarch64/instructions.h"

namespace heapscope::platform {

// A jump is as long as any instruction, so it displaces one. The library moves that, as only it knows where to.
std::optional<Displacement> displace_entry(Code code, Range function) {
  uint32_t first = 0;
  if (code.size() < sizeof first) return std::nullopt;
  std::memcpy(&first, code.data(), sizeof first);
  if (!aarch64::is_movable(first)) return std::nullopt;
  Displacement result = {function.begin, {.displaced_size = sizeof first}};
  std::memcpy(result.moved.displaced, &first, sizeof first);
  return result;
}

std::vector<uint64_t> branch_targets(Code code, uint64_t address) {
  std::vector<uint64_t> targets;
  for_each_instruction(code, address, [&](uint32_t instruction, uint64_t at) {
    if (aarch64::is_jump(instruction) || aarch64::is_direct_call(instruction)) {
      targets.push_back(at + aarch64::distance_of_jump(instruction));
    } else if (aarch64::distance_bits_of_branch(instruction) != 0) {
      targets.push_back(at + aarch64::distance_of_branch(instruction));
    }
  });
  return targets;
}

std::vector<uint64_t> possible_calls_of(std::span<const uint64_t> functions, Code code, uint64_t address) {
  std::vector<uint64_t> calls;
  for_each_instruction(code, address, [&](uint32_t instruction, uint64_t at) {
    if ((aarch64::is_jump(instruction) || aarch64::is_direct_call(instruction)) &&
        std::ranges::binary_search(functions, at + aarch64::distance_of_jump(instruction))) {
      calls.push_back(at);
    }
  });
  return calls;
}

}  // namespace heapscope::platform

#include "platform/common/moved_code.h"

#include <algorithm>
#include <cstring>

#include "platform/x86_64/instructions.h"

namespace heapscope::platform {
namespace {

constexpr size_t kNearJumpSize = 5;

void append_jump(protocol::MovedCode& moved, int64_t target) {
  moved.append("\xe9", 1);
  moved.append_distance(target);
}

// The low bits of the opcode of a conditional jump, which its short and its near form share.
std::optional<uint8_t> condition_of(Code bytes) {
  if (bytes.size() == 2 && (bytes[0] & 0xf0) == 0x70) return bytes[0] & 0x0f;
  if (bytes.size() == 6 && bytes[0] == 0x0f && (bytes[1] & 0xf0) == 0x80) return bytes[1] & 0x0f;
  return std::nullopt;
}

bool append_transfer(Displacement& to, const Instruction& instruction, Code bytes, uint64_t target) {
  const auto from_start = [&](uint64_t address) { return static_cast<int64_t>(address - to.address); };
  if (instruction.operation == Operation::kBranch) {
    const std::optional<uint8_t> condition = condition_of(bytes);
    if (!condition) return false;
    const uint8_t near_form[] = {0x0f, static_cast<uint8_t>(0x80 | *condition)};
    to.moved.append(near_form, sizeof near_form);
    to.moved.append_distance(from_start(target));
    return true;
  }
  // Unwinders know no moved code, so a call returns to where it always did. No function expects a value in r11.
  if (instruction.operation == Operation::kCall) {
    to.moved.append("\x4c\x8d\x1d", 3);  // lea r11, [rip + distance]
    to.moved.append_distance(from_start(instruction.end()));
    to.moved.append("\x41\x53", 2);  // push r11
  }
  append_jump(to.moved, from_start(target));
  return true;
}

bool append_instruction(Displacement& to, const Instruction& instruction, Code bytes) {
  if (const std::optional<uint64_t> target = instruction.target()) {
    return append_transfer(to, instruction, bytes, *target);
  }
  if (instruction.operation == Operation::kCall || instruction.operation == Operation::kBranch) return false;
  protocol::MovedCode& moved = to.moved;
  const uint8_t begin = moved.size;
  moved.append(bytes.data(), bytes.size());
  if (!instruction.distance_offset) return true;

  // The byte before the distance confirms where that lies: it says that the operand is relative.
  const uint8_t offset = *instruction.distance_offset;
  int32_t distance = 0;
  if (offset < 2 || offset + sizeof distance > bytes.size() || (bytes[offset - 1] & 0xc7) != 0x05) return false;
  std::memcpy(&distance, &bytes[offset], sizeof distance);
  distance += static_cast<int32_t>(instruction.address - to.address) - begin;
  std::memcpy(moved.code + begin + offset, &distance, sizeof distance);
  moved.distance_offsets[moved.distance_count++] = begin + offset;
  return true;
}

}  // namespace

std::optional<Displacement> displace_entry(Code code, Range function) {
  Displacement result = {function.begin};
  uint64_t next = function.begin;
  while (next < result.address + kNearJumpSize) {
    const Code rest = code.subspan(next - function.begin);
    const std::optional<Instruction> instruction = decode(rest, next);
    if (!instruction) return std::nullopt;
    const Operation operation = instruction->operation;
    if (next == function.begin && operation == Operation::kLandingPad) {
      result.address = instruction->end();
    } else if (next >= function.end ? operation != Operation::kNothing && operation != Operation::kTrap
                                    : !append_instruction(result, *instruction, rest.first(instruction->size))) {
      return std::nullopt;
    }
    next = instruction->end();
  }
  result.moved.displaced_size = next - result.address;
  std::ranges::copy(code.subspan(result.address - function.begin, next - result.address), result.moved.displaced);
  append_jump(result.moved, result.moved.displaced_size);
  return result;
}

// Behind an unknown instruction, every byte is taken for the start of one.
std::vector<uint64_t> branch_targets(Code code, uint64_t address) {
  std::vector<uint64_t> targets;
  bool is_in_step = true;
  for (size_t at = 0; at < code.size();) {
    const std::optional<Instruction> instruction = decode(code.subspan(at), address + at);
    if (const auto target = instruction ? instruction->target() : std::nullopt) targets.push_back(*target);
    is_in_step &= instruction.has_value();
    at += is_in_step ? instruction->size : 1;
  }
  return targets;
}

std::vector<uint64_t> possible_calls_of(std::span<const uint64_t> functions, Code code, uint64_t address) {
  std::vector<uint64_t> calls;
  for (size_t at = 1; at + kNearJumpSize <= code.size(); ++at) {
    const bool is_conditional = code[at - 1] == 0x0f && (code[at] & 0xf0) == 0x80;
    if (code[at] != 0xe8 && code[at] != 0xe9 && !is_conditional) continue;
    int32_t distance = 0;
    std::memcpy(&distance, &code[at + 1], sizeof distance);
    if (std::ranges::binary_search(functions, address + at + kNearJumpSize + distance)) {
      calls.push_back(address + at);
    }
  }
  return calls;
}

}  // namespace heapscope::platform

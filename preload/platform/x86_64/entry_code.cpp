#include "platform/x86_64/entry_code.h"

#include <cstring>

namespace heapscope::preload {
namespace {

constexpr uint8_t kBranchTarget[] = {0xf3, 0x0f, 0x1e, 0xfa};

// The length of an instruction that ends with a 32-bit distance from its own end; 0 for every other.
size_t relative_length(const uint8_t* code) {
  if (code[0] == 0x0f && (code[1] & 0xf0) == 0x80) return 6;  // a conditional jump
  return (code[0] & 0xf0) == 0x40 && code[1] == 0x8b && (code[2] & 0xc7) == 0x05 ? 7
                                                                                 : 0;  // mov variable(%rip), register
}

// The length of an instruction of a prologue that can be made to do the same at another address; 0 for every other.
size_t movable_length(const uint8_t* code) {
  // mov %fs:constant, register, which fetches the stack's canary
  if (code[0] == 0x64 && (code[1] & 0xf0) == 0x40 && code[2] == 0x8b && (code[3] & 0xc7) == 0x04 && code[4] == 0x25) {
    return 9;
  }
  const size_t prefix = (code[0] & 0xf0) == 0x40 ? 1 : 0;
  const bool is_wide = prefix != 0 && (code[0] & 8) != 0;
  const uint8_t operation = code[prefix], operands = code[prefix + 1];
  if ((operation & 0xf8) == 0x50) return prefix + 1;                      // push
  if ((operation & 0xf8) == 0xb8 && !is_wide) return prefix + 5;          // mov $constant, register
  if (operation == 0x89 && operands >= 0xc0) return prefix + 2;           // mov register, register
  if (operation == 0x85 && operands >= 0xc0) return prefix + 2;           // test register, register
  if (operation == 0x89 && (operands & 0xc7) == 0x07) return prefix + 2;  // mov register, (%rdi)
  if (operation == 0x83 && operands == 0xec) return prefix + 3;           // sub $constant, %rsp
  if (operation == 0x81 && operands == 0xec) return prefix + 6;
  return relative_length(code);
}

// Takes every byte for the start of an instruction, so it may give a false yes, but never a false no.
bool may_branch_into(Code code, ptrdiff_t moved) {
  for (size_t at = moved; at + kNearJumpSize < code.size(); ++at) {
    auto target = static_cast<ptrdiff_t>(at);
    if (code[at] == 0xeb || (code[at] & 0xf0) == 0x70) {
      target += 2 + static_cast<int8_t>(code[at + 1]);
    } else if (code[at] == 0xe9 || (code[at - 1] == 0x0f && (code[at] & 0xf0) == 0x80)) {
      int32_t distance = 0;
      std::memcpy(&distance, &code[at + 1], sizeof distance);
      target += ptrdiff_t{kNearJumpSize} + distance;
    }
    if (target > 0 && target < moved) return true;
  }
  return false;
}

uint8_t* append_code(uint8_t* out, Code code) { return static_cast<uint8_t*>(mempcpy(out, code.data(), code.size())); }

uint8_t* append_far_jump(uint8_t* out, const void* target) {
  constexpr uint8_t kJumpThroughNextWord[] = {0xff, 0x25, 0, 0, 0, 0};
  return static_cast<uint8_t*>(mempcpy(append_code(out, kJumpThroughNextWord), &target, sizeof target));
}

}  // namespace

Code displaced_by_jump(Code function) {
  const bool is_marked = std::memcmp(function.data(), kBranchTarget, sizeof kBranchTarget) == 0;
  const Code code = function.subspan(is_marked ? sizeof kBranchTarget : 0);
  size_t moved = 0;
  while (moved < kNearJumpSize) {
    const size_t length = movable_length(&code[moved]);
    if (length == 0) return {};
    moved += length;
  }
  return may_branch_into(code, static_cast<ptrdiff_t>(moved)) ? Code() : code.first(moved);
}

protocol::MovedCode move_code(Code displaced) {
  protocol::MovedCode moved{};
  for (size_t at = 0, length = 0; at < displaced.size(); at += length) {
    length = movable_length(&displaced[at]);
    int32_t distance = 0;
    const size_t fixed = length - (relative_length(&displaced[at]) != 0 ? sizeof distance : 0);
    moved.append(&displaced[at], fixed);
    if (fixed == length) continue;
    std::memcpy(&distance, &displaced[at + fixed], sizeof distance);
    moved.append_distance(static_cast<int64_t>(at + length) + distance);
  }
  moved.append("\xe9", 1);
  moved.append_distance(std::ssize(displaced));
  return moved;
}

void write_stub(uint8_t* stub, const void* hook, const protocol::MovedCode& moved, const uint8_t* entry) {
  static_assert(kOriginalOffset + sizeof kBranchTarget + sizeof moved.code <= kStubSize);
  append_far_jump(stub, hook);
  moved.copy_to(append_code(stub + kOriginalOffset, kBranchTarget), entry);
}

NearJump near_jump(const uint8_t* from, const uint8_t* to) {
  const auto distance = static_cast<int32_t>(to - (from + kNearJumpSize));
  NearJump jump = {0xe9};
  std::memcpy(&jump[1], &distance, sizeof distance);
  return jump;
}

}  // namespace heapscope::preload

#include "platform/common/idioms.h"

#include <array>

#include "platform/x86_64/instructions.h"

namespace heapscope::platform {
namespace {

// The first instruction that satisfies the test, among those that the code starts with.
template <typename Test>
std::optional<Instruction> find_instruction(Code code, uint64_t address, Test test) {
  for (std::optional<Instruction> next = decode(code, address); next;
       next = decode(code.subspan(next->end() - address), next->end())) {
    if (test(*next)) return next;
  }
  return std::nullopt;
}

// Code cannot be decoded backwards, so each length of a call is tried.
template <size_t kSize>
std::optional<Instruction> call_ending_at(const ReadCode& read, uint64_t end) {
  std::array<uint8_t, kSize> code;
  if (!read(end - kSize, std::as_writable_bytes(std::span(code)))) return std::nullopt;
  const std::optional<Instruction> call = decode(code, end - kSize);
  return call && call->operation == Operation::kCall && call->end() == end ? call : std::nullopt;
}

}  // namespace

bool stores_to_global(Code code, uint64_t address, uint64_t variable) {
  const auto is_store = [&](const Instruction& instruction) {
    const auto& [to, from] = instruction.operands;
    return instruction.operation == Operation::kMove && to.is_global() && static_cast<uint64_t>(to.value) == variable &&
           from.kind == Operand::Kind::kRegister && from.size == sizeof(uint64_t);
  };
  return find_instruction(code, address, is_store).has_value();
}

std::vector<LoadedAddress> addresses_loaded_by(Code code, uint64_t address) {
  std::vector<LoadedAddress> loaded;
  find_instruction(code, address, [&](const Instruction& instruction) {
    const Operand& from = instruction.operands[1];
    const bool is_move = instruction.operation == Operation::kMove;
    if ((is_move || instruction.operation == Operation::kLoadAddress) &&
        (from.is_global() || from.kind == Operand::Kind::kConstant)) {
      loaded.push_back({static_cast<uint64_t>(from.value), is_move && from.is_global()});
    }
    return false;
  });
  return loaded;
}

std::optional<uint64_t> slot_of_imported_callee(const ReadCode& read, uint64_t return_address) {
  constexpr size_t kDirectCallSize = 5, kIndirectCallSize = 6, kStubSize = 16;
  const std::optional<Instruction> indirect = call_ending_at<kIndirectCallSize>(read, return_address);
  if (indirect && indirect->operands[0].is_global()) return indirect->operands[0].value;

  const std::optional<Instruction> direct = call_ending_at<kDirectCallSize>(read, return_address);
  const std::optional<uint64_t> stub = direct ? direct->target() : std::nullopt;
  std::array<uint8_t, kStubSize> code;
  if (!stub || !read(*stub, std::as_writable_bytes(std::span(code)))) return std::nullopt;
  const std::optional<Instruction> jump = find_instruction(code, *stub, [](const Instruction& instruction) {
    return instruction.operation == Operation::kJump && instruction.operands[0].is_global();
  });
  return jump ? std::optional<uint64_t>(jump->operands[0].value) : std::nullopt;
}

}  // namespace heapscope::platform

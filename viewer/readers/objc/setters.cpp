#include "readers/objc/setters.h"

#include <algorithm>
#include <array>
#include <map>

#include "platform/native/instructions.h"

namespace heapscope::readers::objc {
namespace {

using platform::Instruction, platform::Operand, platform::Operation, platform::Register;
using platform::kArgumentRegisters, platform::kStackRegister;

// Runs straight machine code on symbolic values.
class SetterMachine {
 public:
  SetterMachine(Heap& heap, uint64_t method) : heap_(heap), next_(method) {
    registers_[kArgumentRegisters[0]] = {Base::kSelf};
    registers_[kArgumentRegisters[2]] = {Base::kArgument};
    registers_[kStackRegister] = {Base::kStack};
  }

  std::optional<Setter> run() {
    constexpr int kLongest = 40;
    for (int steps = 0; steps < kLongest && step(); steps++) {
    }
    return result_;
  }

 private:
  enum class Base : uint8_t { kUnknown, kZero, kSelf, kArgument, kStack };

  struct Value {
    Base base = Base::kUnknown;
    int64_t offset = 0;
    bool operator==(const Value&) const = default;
  };

  static constexpr Value kArgument{Base::kArgument, 0};

  static Value sum(Value a, Value b) {
    if (a.base != Base::kZero && b.base != Base::kZero) return {};
    return {a.base == Base::kZero ? b.base : a.base,
            static_cast<int64_t>(static_cast<uint64_t>(a.offset) + static_cast<uint64_t>(b.offset))};
  }

  Value value_in(Register name) const {
    return name == platform::kNoRegister ? Value{Base::kZero} : name < registers_.size() ? registers_[name] : Value();
  }

  Value address_of(const Operand& memory) const {
    if (memory.scale != 1) return {};
    return sum(sum(value_in(memory.base), value_in(memory.index)), {Base::kZero, memory.value});
  }

  // Where the layout of classes is not fixed at compile time, offsets are loaded from variables.
  Value load(const Operand& from) {
    if (from.kind == Operand::Kind::kConstant) return {Base::kZero, from.value};
    if (from.kind == Operand::Kind::kRegister) return value_in(from.base);
    const Value address = address_of(from);
    if (address.base == Base::kStack) return stack_[address.offset];
    if (address.base != Base::kZero) return {};
    const std::optional<int64_t> value = from.size == kWordSize
                                             ? heap_.read<int64_t>(address.offset)
                                             : std::optional<int64_t>(heap_.read<int32_t>(address.offset));
    return value ? Value{Base::kZero, *value} : Value();
  }

  bool store(const Operand& to, Value value) {
    if (to.size != kWordSize && value.base != Base::kZero) value = {};
    if (to.kind == Operand::Kind::kRegister) {
      if (to.base < registers_.size()) registers_[to.base] = value;
      return to.size >= sizeof(int32_t);  // a smaller part leaves the rest of the register as it was
    }
    const Value address = address_of(to);
    if (address.base == Base::kStack) {
      stack_[address.offset] = value;
    } else if (address.base == Base::kSelf && value == kArgument && !stored_at_) {
      stored_at_ = address.offset;
    } else {
      return false;
    }
    return true;
  }

  void judge_call() {
    const auto argument = [&](size_t index) { return registers_[kArgumentRegisters[index]]; };
    const auto is_flag = [&](size_t index) {
      return argument(index).base == Base::kZero && argument(index).offset / 2 == 0;
    };
    const Value first = argument(0), second = argument(1), third = argument(2);
    if (first.base != Base::kSelf || third.base != Base::kZero || !is_flag(4) || stored_at_) return;
    if (first.offset == 0 && argument(3) == kArgument && is_flag(5)) {
      // objc_setProperty(self, selector, offset, value, atomic, copy)
      result_ = {static_cast<uint64_t>(third.offset), true};
    } else if (second.base == Base::kStack && stack_[second.offset] == kArgument && third.offset == kWordSize &&
               is_flag(3)) {
      // objc_setPropertyStruct(slot, &value, size, atomic, has_strong), which GCC calls for an atomic assignment
      result_ = {static_cast<uint64_t>(first.offset), false};
    }
  }

  // Returns false at the end of what can be followed.
  bool step() {
    std::array<uint8_t, platform::kLongestInstruction> code;
    if (!heap_.read(next_, std::as_writable_bytes(std::span(code)))) return false;
    const std::vector<Instruction> steps = platform::steps_of(code, next_);
    return !steps.empty() && std::ranges::all_of(steps, [&](const Instruction& each) { return execute(each); });
  }

  bool execute(const Instruction& instruction) {
    next_ = instruction.end();
    const auto& [to, from] = instruction.operands;
    switch (instruction.operation) {
      case Operation::kNothing:
      case Operation::kLandingPad:
      case Operation::kLeave:
        return true;
      case Operation::kPush:
        registers_[kStackRegister].offset -= sizeof(uint64_t);
        return true;
      case Operation::kPop:
        registers_[kStackRegister].offset += sizeof(uint64_t);
        return store(to, {});
      case Operation::kMove:
      case Operation::kMoveSigned:
        return store(to, load(from));
      case Operation::kLoadAddress:
        return store(to, address_of(from));
      case Operation::kAdd:
        return store(to, sum(load(to), load(from)));
      case Operation::kSubtract:
        return from.kind == Operand::Kind::kConstant && store(to, sum(load(to), {Base::kZero, -from.value}));
      case Operation::kXor:
        return to.kind == Operand::Kind::kRegister && from.kind == to.kind && from.base == to.base &&
               store(to, {Base::kZero, 0});
      case Operation::kReturn:
        if (stored_at_) result_ = {static_cast<uint64_t>(*stored_at_), false};
        return false;
      case Operation::kCall:
      case Operation::kJump:
        judge_call();
        return false;
      default:
        return false;
    }
  }

  Heap& heap_;
  uint64_t next_;
  std::array<Value, platform::kOtherRegister> registers_;
  std::map<int64_t, Value> stack_;
  std::optional<int64_t> stored_at_;
  std::optional<Setter> result_;
};

}  // namespace

std::optional<Setter> recognise_setter(Heap& heap, uint64_t method) { return SetterMachine(heap, method).run(); }

}  // namespace heapscope::readers::objc

#include "readers/objc/setters.h"

#include <array>
#include <map>

namespace heapscope::readers::objc {
namespace {

// Runs straight x86-64 code on symbolic values.
class SetterMachine {
 public:
  SetterMachine(Heap& heap, uint64_t method) : heap_(heap), next_(method) {
    registers_[kRdi] = {Base::kSelf};
    registers_[kRdx] = {Base::kArgument};
    registers_[kRsp] = {Base::kStack};
  }

  std::optional<Setter> run() {
    constexpr int kLongest = 40;
    for (int steps = 0; steps < kLongest && step(); steps++) {
    }
    return result_;
  }

 private:
  enum Register { kRax, kRcx, kRdx, kRsp = 4, kRbp, kRsi, kRdi, kR8, kR9 };
  enum class Base : uint8_t { kUnknown, kZero, kSelf, kArgument, kStack };

  struct Value {
    Base base = Base::kUnknown;
    int64_t offset = 0;
    bool operator==(const Value&) const = default;
  };

  // The two operands of an instruction: a register, and another or else an address.
  struct Operands {
    int first = 0;
    Value* second = nullptr;
    Value address;
  };

  static constexpr Value kArgument{Base::kArgument, 0};

  template <typename T>
  T fetch() {
    next_ += sizeof(T);
    return heap_.read<T>(next_ - sizeof(T)).value_or(0);
  }

  Operands fetch_operands(uint8_t prefix) {
    const auto byte = fetch<uint8_t>();
    const int mode = byte >> 6, high_base = (prefix & 1) << 3;
    Operands operands{(byte >> 3 & 7) | (prefix & 4) << 1};
    if (mode == 3) {
      operands.second = &registers_[(byte & 7) | high_base];
      return operands;
    }
    const bool is_scaled = (byte & 7) == kRsp;
    const uint8_t scaled = is_scaled ? fetch<uint8_t>() : 0;
    const int base = (is_scaled ? scaled : byte) & 7, index = (scaled >> 3 & 7) | (prefix & 2) << 2;
    if (mode == 0 && base == kRbp) {
      const auto distance = fetch<int32_t>();
      if (!is_scaled) operands.address = {Base::kZero, static_cast<int64_t>(next_) + distance};
      return operands;
    }
    operands.address = registers_[base | high_base];
    operands.address.offset += mode == 1 ? fetch<int8_t>() : mode == 2 ? fetch<int32_t>() : 0;
    if (is_scaled && index != kRsp)
      operands.address = scaled < 0x40 ? sum(operands.address, registers_[index]) : Value();
    return operands;
  }

  static Value sum(Value a, Value b) {
    if (a.base != Base::kZero && b.base != Base::kZero) return {};
    return {a.base == Base::kZero ? b.base : a.base,
            static_cast<int64_t>(static_cast<uint64_t>(a.offset) + static_cast<uint64_t>(b.offset))};
  }

  // Where the layout of classes is not fixed at compile time, offsets are loaded from variables.
  template <typename T>
  Value load(const Operands& from) {
    if (from.second != nullptr) return *from.second;
    if (from.address.base == Base::kStack) return stack_[from.address.offset];
    const auto value = from.address.base == Base::kZero ? heap_.read<T>(from.address.offset) : std::nullopt;
    return value ? Value{Base::kZero, *value} : Value();
  }

  bool store(const Operands& to, Value value) {
    if (to.second != nullptr) {
      *to.second = value;
    } else if (to.address.base == Base::kStack) {
      stack_[to.address.offset] = value;
    } else if (to.address.base == Base::kSelf && value == kArgument && !stored_at_) {
      stored_at_ = to.address.offset;
    } else {
      return false;
    }
    return true;
  }

  void judge_call() {
    const auto is_flag = [&](Register name) {
      return registers_[name].base == Base::kZero && registers_[name].offset / 2 == 0;
    };
    const Value first = registers_[kRdi], second = registers_[kRsi], third = registers_[kRdx];
    if (first.base != Base::kSelf || third.base != Base::kZero || !is_flag(kR8) || stored_at_) return;
    if (first.offset == 0 && registers_[kRcx] == kArgument && is_flag(kR9)) {
      // objc_setProperty(self, selector, offset, value, atomic, copy)
      result_ = {static_cast<uint64_t>(third.offset), true};
    } else if (second.base == Base::kStack && stack_[second.offset] == kArgument && third.offset == kWordSize &&
               is_flag(kRcx)) {
      // objc_setPropertyStruct(slot, &value, size, atomic, has_strong), which GCC calls for an atomic assignment
      result_ = {static_cast<uint64_t>(first.offset), false};
    }
  }

  // Returns false at the end of what can be followed.
  bool step() {
    auto code = fetch<uint8_t>();
    if (code == 0xf3) return fetch<uint16_t>() == 0x1e0f && fetch<uint8_t>() == 0xfa;  // endbr64
    if (code == 0x64) code = fetch<uint8_t>();                                         // the stack protector's segment
    const uint8_t prefix = (code & 0xf0) == 0x40 ? std::exchange(code, fetch<uint8_t>()) : 0;
    const bool is_wide = (prefix & 8) != 0;
    Value& named = registers_[(code & 7) | (prefix & 1) << 3];
    if ((code & 0xf0) == 0x50) {  // push, pop
      registers_[kRsp].offset += code < 0x58 ? -8 : 8;
      if (code >= 0x58) named = {};
      return true;
    }
    if ((code & 0xf8) == 0xb8 && !is_wide) {  // mov $constant
      named = {Base::kZero, fetch<uint32_t>()};
      return true;
    }
    if (code == 0x90 || code == 0xc9) return true;  // nop, leave
    if (code == 0xc3 && stored_at_) result_ = {static_cast<uint64_t>(*stored_at_), false};
    if (code == 0xe8 || code == 0xe9 || code == 0xff) judge_call();
    return code != 0xc3 && step_with_operands(code, is_wide, fetch_operands(prefix));
  }

  bool step_with_operands(uint8_t code, bool is_wide, const Operands& operands) {
    Value& first = registers_[operands.first];
    switch (code) {
      case 0x89:  // mov
        return store(operands, is_wide || first.base == Base::kZero ? first : Value());
      case 0x8b:
        first = is_wide ? load<int64_t>(operands) : Value();
        return true;
      case 0x63:  // movslq
        first = load<int32_t>(operands);
        return true;
      case 0x8d:  // lea
        first = operands.address;
        return true;
      case 0x01:  // add
        return operands.second != nullptr && store(operands, sum(*operands.second, first));
      case 0x31:  // xor
        return operands.second == &first && store(operands, {Base::kZero, 0});
      case 0x81:  // add or sub $constant
      case 0x83: {
        const int64_t constant = code == 0x83 ? fetch<int8_t>() : fetch<int32_t>();
        if (operands.second == nullptr || (operands.first != 0 && operands.first != 5)) return false;
        return store(operands, sum(*operands.second, {Base::kZero, operands.first == 0 ? constant : -constant}));
      }
      default:
        return false;
    }
  }

  Heap& heap_;
  uint64_t next_;
  std::array<Value, 16> registers_;
  std::map<int64_t, Value> stack_;
  std::optional<int64_t> stored_at_;
  std::optional<Setter> result_;
};

}  // namespace

std::optional<Setter> recognise_setter(Heap& heap, uint64_t method) { return SetterMachine(heap, method).run(); }

}  // namespace heapscope::readers::objc

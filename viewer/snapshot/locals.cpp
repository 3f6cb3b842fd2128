#include "snapshot/locals.h"

#include <algorithm>
#include <cstring>
#include <span>

#include "symbols/debug_info.h"

namespace heapscope::snapshot {
namespace {

using Expression = std::span<const Dwarf_Op>;
using symbols::Die;

// Evaluates the expressions that say where a variable lies in one frame. It knows the operations that compilers use
// for pointers; a variable that needs any other is left to the word scan.
class Locator {
 public:
  Locator(Heap& heap, const Frame& frame, const Die& function)
      : heap_(heap), frame_(frame), address_(frame.address - frame.module->bias) {
    if (const std::optional<Result> base = evaluate(expression_of(function, DW_AT_frame_base)))
      frame_base_ = base->word;
  }

  void locate(Local& local) {
    constexpr uint64_t kLargestInPieces = 4096;
    Expression rest = expression_of(local.variable, DW_AT_location);
    bool has_any = false;
    while (!rest.empty()) {
      const auto end =
          std::find_if(rest.begin(), rest.end(), [](const Dwarf_Op& op) { return op.atom == DW_OP_piece; });
      const std::optional<Result> piece = evaluate({rest.begin(), end});
      if (end == rest.end() && piece && piece->is_address) {
        local.address = piece->word;
        break;
      }
      const uint64_t size = end != rest.end() ? end->number : kWordSize;
      if (size > kLargestInPieces - local.bytes.size()) break;
      local.bytes.resize(local.bytes.size() + size);
      const std::span<std::byte> into = std::span(local.bytes).last(size);
      if (piece && piece->is_address) heap_.read(piece->word, into);
      if (piece && !piece->is_address) std::copy_n(as_bytes(*piece), std::min(size, kWordSize), into.begin());
      has_any |= piece.has_value();
      rest = {end == rest.end() ? end : end + 1, rest.end()};
    }
    if (!has_any) local.bytes.clear();
  }

 private:
  struct Result {
    uint64_t word;
    bool is_address;  // of the value; otherwise `word` is the value itself
  };

  static const std::byte* as_bytes(const Result& result) { return reinterpret_cast<const std::byte*>(&result.word); }

  Expression expression_of(const Die& die, unsigned name) const {
    Dwarf_Attribute attribute;
    Dwarf_Op* operations = nullptr;
    size_t count = 0;
    const bool is_known = dwarf_attr(die.get(), name, &attribute) != nullptr &&
                          dwarf_getlocation_addr(&attribute, address_, &operations, &count, 1) == 1;
    return is_known ? Expression(operations, count) : Expression();
  }

  std::optional<uint64_t> in_register(uint64_t number) const {
    return number < frame_.registers.size() ? frame_.registers[number] : std::nullopt;
  }

  static std::optional<uint64_t> plus(std::optional<uint64_t> word, uint64_t offset) {
    return word ? std::optional(*word + offset) : std::nullopt;
  }

  // Each of these operations starts a value or changes the last, so one word stands for the machine's stack.
  std::optional<Result> evaluate(Expression expression) {
    std::optional<uint64_t> word;
    bool is_address = true;
    for (const Dwarf_Op& op : expression) {
      if (op.atom >= DW_OP_reg0 && op.atom <= DW_OP_reg31) {
        word = in_register(op.atom - DW_OP_reg0);
        is_address = false;
      } else if (op.atom >= DW_OP_breg0 && op.atom <= DW_OP_breg31) {
        word = plus(in_register(op.atom - DW_OP_breg0), op.number);
      } else if (op.atom == DW_OP_fbreg) {
        word = frame_base_ != 0 ? std::optional(frame_base_ + op.number) : std::nullopt;
      } else if (op.atom == DW_OP_call_frame_cfa && frame_.extent.size() != 0) {
        word = frame_.extent.end;
      } else if (op.atom == DW_OP_plus_uconst) {
        word = plus(word, op.number);
      } else if (op.atom == DW_OP_deref && word) {
        word = heap_.read<uint64_t>(*word);
      } else if (op.atom == DW_OP_stack_value) {
        is_address = false;
      } else {
        return std::nullopt;
      }
      if (!word) return std::nullopt;
    }
    return word ? std::optional(Result{*word, is_address}) : std::nullopt;
  }

  Heap& heap_;
  const Frame& frame_;
  uint64_t address_;         // in the module's file
  uint64_t frame_base_ = 0;  // 0 if it is not known
};

}  // namespace

std::vector<Local> locals_of(Heap& heap, const Frame& frame) {
  symbols::DebugInfo* info = frame.module != nullptr ? frame.module->file->debug_info() : nullptr;
  if (info == nullptr) return {};
  const uint64_t address = frame.address - frame.module->bias;
  const std::vector<Die> calls = info->calls_at(address);
  const std::vector<symbols::SourceLocation> places = frame.module->file->locate(address + 1);
  if (calls.empty() || places.size() != calls.size()) return {};

  Locator locator(heap, frame, calls.back());
  std::vector<Local> locals;
  for (size_t level = calls.size(); level-- > 0;) {
    for (std::vector<Die> scopes = {calls[level]}; !scopes.empty();) {
      const Die scope = scopes.back();
      scopes.pop_back();
      for (const Die& child : scope.children()) {
        const int tag = child.tag();
        if (tag == DW_TAG_lexical_block) {
          const bool has_code = child.has_own(DW_AT_low_pc) || child.has_own(DW_AT_ranges);
          if (!has_code || dwarf_haspc(child.get(), address) > 0) scopes.push_back(child);
        }
        // A scope covers a variable before its declaration too, while its bytes are still those of an earlier call.
        const bool is_declared = places[level].line == 0 || child.number(DW_AT_decl_line) <= places[level].line;
        if (tag != DW_TAG_formal_parameter && !(tag == DW_TAG_variable && is_declared)) continue;
        if (!child.name().empty()) locator.locate(locals.emplace_back(Local{places[level].function, child}));
      }
    }
  }
  return locals;
}

}  // namespace heapscope::snapshot

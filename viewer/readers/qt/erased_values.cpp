#include "readers/qt/erased_values.h"

#include <absl/container/flat_hash_map.h>

#include "support/text.h"

namespace heapscope::readers::qt {
namespace {

// Both kinds of block start with 32-bit counts, and then have the function.
struct Holder {
  enum class Kind : uint8_t { kNone, kSlot, kSharedInPlace, kSharedPointer };
  Kind kind = Kind::kNone;
  NativeType* type = nullptr;   // null without debug information
  std::optional<Found> member;  // the value, or the pointer to it
};

Holder holder_with(Walk& walk, uint64_t function) {
  using Kind = Holder::Kind;
  const std::string_view symbol = function_at(walk.heap(), function);
  Holder holder;
  if (symbol.starts_with("_ZN9QtPrivate") && contains_any(symbol, {"SlotObject", "QCallableObject"})) {
    holder.kind = Kind::kSlot;
  } else if (symbol.starts_with("_ZN15QtSharedPointer")) {
    holder.kind = contains_any(symbol, {"WithContiguousData"}) ? Kind::kSharedInPlace : Kind::kSharedPointer;
  } else {
    return holder;
  }
  holder.type = walk.vtables().class_of_function(function);
  if (holder.type == nullptr) return holder;
  holder.member = holder.kind == Kind::kSlot            ? walk.types().find_member(holder.type->die, {"function", "o"})
                  : holder.kind == Kind::kSharedInPlace ? walk.types().find_member(holder.type->die, {"data"})
                                                        : walk.types().find_member(holder.type->die, {"ptr"});
  return holder;
}

void adopt_value(Walk& walk, NodeId node, const Holder& holder) {
  const trace::Block& block = walk.block(node);
  if (!holder.member || !block_fits(block, holder.type->size)) return;
  const uint64_t address = block.address + holder.member->offset;
  NativeType& value = walk.types().of(holder.member->type);
  // A QSharedPointer's object is gone when the second count is 0.
  const auto count = static_cast<int32_t>(walk.number(block.address + (holder.kind == Holder::Kind::kSlot ? 0 : 4), 4));
  if (count <= 0) return;
  if (holder.kind == Holder::Kind::kSharedPointer) {
    return walk.adopt(walk.object_at(walk.word(address), &walk.types().of(pointee_of(value.die))), Trust::kLikely);
  }
  if (!value.die.is_record()) return;
  walk.types().set_header_size(walk.types().id(value), holder.member->offset);
  walk.adopt({node, walk.types().id(value), &value, address}, is_walked(block) ? Trust::kLikely : Trust::kCertain);
}

}  // namespace

void adopt_erased_values(Walk& walk) {
  Heap& heap = walk.heap();
  absl::flat_hash_map<uint64_t, Holder> holders;
  for (NodeId node = 0; node < heap.blocks().size(); ++node) {
    const trace::Block& block = walk.block(node);
    const uint64_t function = block.size >= 2 * kWordSize ? walk.word(block.address + kWordSize) : 0;
    if (heap.is_claimed(node) || heap.module_at(function) == nullptr) continue;
    const auto [holder, is_new] = holders.try_emplace(function);
    if (is_new) holder->second = holder_with(walk, function);
    adopt_value(walk, node, holder->second);
  }
}

}  // namespace heapscope::readers::qt

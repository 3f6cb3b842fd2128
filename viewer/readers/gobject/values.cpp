#include "readers/gobject/values.h"

#include <optional>
#include <vector>

namespace heapscope::readers::gobject {
namespace {

struct BytesRecord {
  uint64_t data, size;
  uint32_t ref_count;
  uint64_t free_function, user_data;
};

// Either the bytes or the children.
struct VariantHead {
  uint64_t type_info, size, contents, child_count;
};
struct VariantTail {
  static constexpr uint32_t kSerialised = 2, kFloating = 8, kAllStates = 15;
  uint32_t state, ref_count;
  uint64_t depth;
};

// From GLib 2.84 on, a few bytes lie behind the record.
std::optional<BytesRecord> read_bytes_record(Heap& heap, Glib& glib, NodeId node) {
  const trace::Block& block = heap.blocks()[node];
  if (block.size < sizeof(BytesRecord) || !(is_walked(block) || glib.creator_of(node).starts_with("g_bytes_new")))
    return std::nullopt;
  const BytesRecord bytes = heap.read<BytesRecord>(block.address).value_or(BytesRecord{});
  if (!Records::is_count(bytes.ref_count)) return std::nullopt;
  const uint64_t inline_offset = bytes.data - block.address;
  if (inline_offset == round_up(sizeof bytes, 2 * kWordSize) && block_fits(block, inline_offset + bytes.size))
    return bytes;
  if (!block_fits(block, sizeof bytes)) return std::nullopt;
  const bool has_function = heap.module_at(bytes.free_function) != nullptr;
  const bool fits = is_walked(block) ? has_function && bytes.user_data == bytes.data &&
                                           block_starting_at(heap, bytes.data, bytes.size) != trace::kNoNode
                                     : has_function || bytes.free_function == 0;
  return fits ? std::optional(bytes) : std::nullopt;
}

// It has a size, an alignment mask, and a letter for a container. Those of the basic types are constants.
bool is_variant_type_info(Heap& heap, const Glib& glib, uint64_t address) {
  const uint32_t letters = half_word_at(heap, address + kWordSize);
  const uint8_t mask = letters, container = letters >> 8;
  if (mask > 7 || (mask & (mask + 1)) != 0) return false;
  return glib.holds(address)
             ? container == 0
             : (container == 'a' || container == 'r') && block_starting_at(heap, address) != trace::kNoNode;
}

// GLib 2.74.4 added two words before the tail.
std::optional<VariantTail> read_variant_tail(Heap& heap, const Glib& glib, const trace::Block& block) {
  constexpr uint64_t kShort = 48, kLong = 64, kDeepest = 128;
  if (block.size < kLong && !block_fits(block, kShort)) return std::nullopt;
  const VariantTail tail = heap.read<VariantTail>(block.address + (block.size < kLong ? kShort : kLong) - sizeof tail)
                               .value_or(VariantTail{});
  const bool fits = tail.state <= VariantTail::kAllStates && Records::is_count(tail.ref_count) &&
                    tail.depth <= kDeepest && is_variant_type_info(heap, glib, word_at(heap, block.address));
  return fits ? std::optional(tail) : std::nullopt;
}

void read_bytes(Heap& heap, Glib& glib, Records& records, NodeId node, const BytesRecord& bytes) {
  const uint64_t address = heap.blocks()[node].address, owner = address + offsetof(BytesRecord, user_data);
  if (bytes.free_function == 0) return;
  const NodeId data = block_starting_at(heap, bytes.user_data);
  if (data != trace::kNoNode && glib.is_free(bytes.free_function) && !heap.is_claimed(data)) {
    own_storage(heap, node, owner, data, records.type_named("GBytes storage", trace::TypeRole::kStorage));
  } else if (glib.is_unref(bytes.free_function)) {
    records.add_owner(node, owner, "user_data");
  }
}

void read_variant(Heap& heap, Records& records, ElementNames& elements, NodeId node, const VariantTail& tail) {
  const uint64_t address = heap.blocks()[node].address, slot = address + offsetof(VariantHead, contents);
  if ((tail.state & VariantTail::kSerialised) != 0) return records.add_owner(node, slot, "bytes");
  const VariantHead head = heap.read<VariantHead>(address).value_or(VariantHead{});
  const NodeId children = block_starting_at(heap, head.contents);
  if (children == trace::kNoNode || heap.is_claimed(children) ||
      head.child_count > heap.blocks()[children].size / kWordSize) {
    return;
  }
  own_whole_storage(heap, node, slot, children, records.type_named("GVariant storage", trace::TypeRole::kStorage));
  for (uint64_t index = 0; index < head.child_count; index++)
    records.add_owner(children, head.contents + index * kWordSize, elements[index]);
}

}  // namespace

void read_values(Heap& heap, Glib& glib, Records& records) {
  std::vector<std::pair<NodeId, BytesRecord>> all_bytes;
  std::vector<std::pair<NodeId, VariantTail>> variants;
  for (NodeId node = 0; node < heap.blocks().size(); node++) {
    if (heap.is_claimed(node) || !glib.may_have_made(node)) continue;
    if (const std::optional<BytesRecord> bytes = read_bytes_record(heap, glib, node)) {
      records.add(node, "GBytes", bytes->ref_count);
      all_bytes.emplace_back(node, *bytes);
    } else if (const std::optional<VariantTail> tail = read_variant_tail(heap, glib, heap.blocks()[node])) {
      records.add(node, "GVariant", tail->ref_count, (tail->state & VariantTail::kFloating) != 0);
      variants.emplace_back(node, *tail);
    }
  }
  ElementNames elements(heap.catalog());
  for (const auto& [node, bytes] : all_bytes) read_bytes(heap, glib, records, node, bytes);
  for (const auto& [node, tail] : variants) read_variant(heap, records, elements, node, tail);
}

}  // namespace heapscope::readers::gobject

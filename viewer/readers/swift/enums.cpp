#include "readers/swift/enums.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace heapscope::readers::swift {
namespace {

constexpr uint64_t kMaxSpareValues = INT32_MAX;

uint64_t bytes_for_bits(uint64_t bits) { return bits == 0 ? 0 : bits <= 8 ? 1 : bits <= 16 ? 2 : 4; }
uint64_t bits_for_values(uint64_t count) { return count <= 1 ? 0 : std::bit_width(count - 1); }
uint64_t unused_of(uint64_t bits, uint64_t used) {
  return bits >= 32 ? kMaxSpareValues : std::min((uint64_t{1} << bits) - used, kMaxSpareValues);
}

// Empty cases share a tag, and are told apart in the bits of the payload.
uint64_t tags_for_empty_cases(uint64_t cases, uint64_t payload_bits) {
  return payload_bits >= 32 ? cases != 0 : (cases + (uint64_t{1} << payload_bits) - 1) >> payload_bits;
}

uint64_t integer_at(std::span<const uint8_t> value, uint64_t offset, uint64_t width) {
  uint64_t integer = 0;
  if (width != 0) std::memcpy(&integer, value.data() + offset, width);
  return integer;
}

// Builds a number of at most 32 bits, from the lowest up.
struct GatheredBits {
  uint64_t number = 0;
  uint64_t count = 0;

  void add(uint64_t bits, uint64_t length) {
    if (count < 32) number = (number | bits << count) & UINT32_MAX;
    count = std::min<uint64_t>(count + length, 32);
  }
  void add_from(std::span<const uint8_t> value, const std::vector<uint32_t>& positions) {
    for (const uint32_t bit : positions) add(value[bit / 8] >> bit % 8 & 1, 1);
  }
  void add_extra_tag(std::span<const uint8_t> value, const ValueLayout& layout) {
    const uint64_t width = layout.size - layout.payload_size;
    add(integer_at(value, layout.payload_size, width), 8 * width);
  }
};

bool is_spare_value(const SpareValues& spare, std::span<const uint8_t> value) {
  uint64_t number = integer_at(value, spare.offset, spare.width);
  if (spare.tags_of != nullptr) {
    // Unused tags count down from all ones.
    GatheredBits tag;
    tag.add_from(value.subspan(spare.offset), spare.tags_of->tag_bits);
    tag.add_from(value.subspan(spare.offset), spare.tags_of->other_spare_bits);
    tag.add_extra_tag(value.subspan(spare.offset), *spare.tags_of);
    number = ~tag.number & ((uint64_t{1} << tag.count) - 1);
  }
  return number - spare.first < spare.count;
}

void place_plain_tag(ValueLayout& layout, uint32_t cases) {
  layout.size = bytes_for_bits(bits_for_values(cases));
  layout.alignment = std::max<uint64_t>(layout.size, 1);
  if (layout.size != 0) layout.spare = {unused_of(8 * layout.size, cases), 0, layout.size, cases};
}

// Empty cases take the payload's spare values first.
void place_tag_of_one_payload(ValueLayout& layout, uint32_t empty_cases) {
  const SpareValues& spare = layout.members[0].layout->spare;
  if (!spare.is_readable()) layout.kind = ValueLayout::Kind::kOpaque;
  layout.size = layout.payload_size;
  if (spare.count >= empty_cases) {
    layout.spare = spare;
    layout.spare.first += empty_cases;
    layout.spare.count -= empty_cases;
  } else {
    layout.size +=
        bytes_for_bits(bits_for_values(1 + tags_for_empty_cases(empty_cases - spare.count, 8 * layout.size)));
  }
}

// The tag takes the highest spare bits, and bytes after the payload if those are too few.
void place_tag_of_many_payloads(ValueLayout& layout, uint32_t empty_cases, std::vector<uint32_t> spare_bits) {
  std::erase_if(spare_bits, [&](uint32_t bit) { return bit >= 8 * layout.payload_size; });
  const uint64_t tags =
      layout.members.size() + tags_for_empty_cases(empty_cases, 8 * layout.payload_size - spare_bits.size());
  const uint64_t in_payload = std::min<uint64_t>(bits_for_values(tags), spare_bits.size());
  const uint64_t extra_bytes = bytes_for_bits(bits_for_values(tags) - in_payload);
  layout.size = layout.payload_size + extra_bytes;
  layout.spare = {.count = unused_of(spare_bits.size() + 8 * extra_bytes, tags), .tags_of = &layout};
  layout.tag_bits.assign(spare_bits.end() - in_payload, spare_bits.end());
  layout.other_spare_bits.assign(spare_bits.begin(), spare_bits.end() - in_payload);
}

}  // namespace

void place_tag(ValueLayout& layout, uint32_t empty_cases, std::vector<uint32_t> spare_bits) {
  for (const Member& payload : layout.members) {
    layout.payload_size = std::max(layout.payload_size, payload.layout->size);
    layout.retains = std::max(layout.retains, payload.layout->retains);
    layout.include_references_of(*payload.layout);
  }
  if (layout.members.empty()) return place_plain_tag(layout, empty_cases);
  if (layout.members.size() == 1) return place_tag_of_one_payload(layout, empty_cases);
  place_tag_of_many_payloads(layout, empty_cases, std::move(spare_bits));
}

const Member* take_payload(const ValueLayout& layout, std::span<uint8_t> value) {
  GatheredBits tag;
  tag.add_from(value, layout.tag_bits);
  tag.add_extra_tag(value, layout);
  if (tag.number >= layout.members.size()) return nullptr;
  if (layout.members.size() == 1 && is_spare_value(layout.members[0].layout->spare, value)) return nullptr;
  for (const uint32_t bit : layout.tag_bits) value[bit / 8] &= ~(1 << bit % 8);
  return &layout.members[tag.number];
}

}  // namespace heapscope::readers::swift

#include "readers/python/values.h"

#include <cstring>

#include "names/known_code.h"

namespace heapscope::readers::python {

std::string Values::text(uint64_t string) const {
  constexpr uint64_t kLongest = 1024;
  const uint64_t length = word(string + cpython::kStringLength);
  if (length > kLongest || (word(type_of(string) + cpython::kTypeFlags) & cpython::kIsStringType) == 0) return "";
  const uint8_t state = string_state(string);
  const cpython::Layout::String& layout = interpreter.layout->string;
  const uint64_t data = (state & cpython::kStringIsCompact) == 0 ? word(string + layout.compact_data)
                        : (state & cpython::kStringIsAscii) != 0 ? string + layout.ascii_data
                                                                 : string + layout.compact_data;
  const unsigned width = cpython::character_bytes(state);
  std::string raw(length * width, '\0');
  if (width > sizeof(uint32_t) || !heap.read(data, std::as_writable_bytes(std::span(raw)))) return "";
  if ((state & cpython::kStringIsAscii) != 0) return raw;
  std::string text;
  for (size_t at = 0; at < raw.size(); at += width) {
    uint32_t character = 0;
    std::memcpy(&character, &raw[at], width);
    char bytes[cpython::kLongestCharacter];
    text.append(bytes, cpython::put_utf8(bytes, character));
  }
  return text;
}

bool Values::lies_in_one_piece(uint64_t address, uint64_t count, uint64_t stride) const {
  constexpr uint64_t kLargestStatic = 1 << 16;
  if (count == 0) return true;
  const NodeId node = heap.block_at(address);
  if (node == kNoNode) return count <= kLargestStatic / stride && heap.module_at(address) != nullptr;
  const trace::Block& block = heap.blocks()[node];
  return count <= (block.address + block.size + block.slack - address) / stride;
}

Range Values::tuple_items(uint64_t tuple) const {
  const uint64_t first = tuple + interpreter.objects->tuple_items, count = word(tuple + cpython::kObjectSize);
  return lies_in_one_piece(first, count, kWordSize) ? Range{first, first + count * kWordSize} : Range{};
}

std::optional<Entries> Values::entries_of_keys(uint64_t keys, uint64_t values) const {
  using cpython::DictKeys;
  constexpr unsigned kLargestLog = 40;
  const std::optional<DictKeys> head = heap.read<DictKeys>(keys);
  if (!head || head->kind > DictKeys::kSplit || head->log2_index_bytes > kLargestLog) return std::nullopt;
  const uint64_t first = keys + sizeof(DictKeys) + (uint64_t{1} << head->log2_index_bytes);
  const uint64_t hash = head->kind == DictKeys::kGeneral ? kWordSize : 0, stride = hash + 2 * kWordSize;
  Entries entries = {static_cast<uint64_t>(head->entries), first + hash, stride, first + hash + kWordSize, stride};
  if (!lies_in_one_piece(first, entries.count, stride)) return std::nullopt;
  if (values == 0) return entries;

  entries.is_split = true;
  entries.first_value = values + interpreter.objects->first_value;
  entries.value_stride = kWordSize;
  // Such values start with their capacity, which other instances' later attributes may exceed.
  if (interpreter.objects->first_value != 0) entries.count = std::min(entries.count, word(values) & UINT8_MAX);
  return lies_in_one_piece(entries.first_value, entries.count, kWordSize) ? std::optional(entries) : std::nullopt;
}

// A dict that grows gives its new table a number of entries only after it has freed the old one. That is just where a
// peak's snapshot is taken.
std::optional<Entries> Values::entries_of_dict(uint64_t dict) const {
  std::optional<Entries> entries = entries_of_keys(word(dict + cpython::kDictKeys), word(dict + cpython::kDictValues));
  const uint64_t length = word(dict + cpython::kObjectSize);
  if (entries && entries->count == 0 && !entries->is_split &&
      lies_in_one_piece(entries->first_value + kWordSize - entries->value_stride, length, entries->value_stride)) {
    entries->count = length;
  }
  return entries;
}

uint64_t Values::look_up(uint64_t dict, std::string_view key) const {
  const Entries entries = entries_of_dict(dict).value_or(Entries{});
  for (uint64_t index = 0; index < entries.count; ++index) {
    const uint64_t string = word(entries.key_slot(index));
    if (word(string + cpython::kStringLength) == key.size() && text(string) == key)
      return word(entries.value_slot(index));
  }
  return 0;
}

bool is_installed(std::string_view path) { return names::owner_of_source(path) != names::CodeOwner::kProgram; }

}  // namespace heapscope::readers::python

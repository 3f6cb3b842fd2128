#include "runtimes/python/interpreter.h"

#include "system/kernel.h"

namespace heapscope::preload::python {
namespace {

// Python keeps a byte of a file's name that is no UTF-8 as one of these surrogates.
constexpr uint32_t kFirstEscapedByte = 0xdc80, kLastEscapedByte = 0xdcff;

char* put_utf8(char* out, uint32_t character) {
  if (character < 0x80 || (character >= kFirstEscapedByte && character <= kLastEscapedByte)) {
    *out++ = character != 0 ? static_cast<char>(character) : '?';
    return out;
  }
  int following = character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;
  *out++ = static_cast<char>(0xff80 >> following | character >> 6 * following);
  while (following-- != 0) *out++ = static_cast<char>(0x80 | (character >> 6 * following & 0x3f));
  return out;
}

}  // namespace

constinit Interpreter interpreter;

std::string_view Interpreter::text_of(uintptr_t string, std::span<char> buffer) const {
  if (string == 0 || (field(field(string, abi::kObjectType), abi::kTypeFlags) & abi::kIsStringType) == 0) return {};
  const auto state = field<uint8_t>(string, abi::kStringState);
  const bool is_ascii = (state & abi::kStringIsAscii) != 0;
  const uintptr_t data = (state & abi::kStringIsCompact) == 0
                             ? field(string, layout.string.compact_data)
                             : string + (is_ascii ? layout.string.ascii_data : layout.string.compact_data);
  const size_t length = data != 0 ? field(string, abi::kStringLength) : 0, width = abi::character_bytes(state);
  constexpr size_t kLongestCharacter = 4;
  char* out = buffer.data();
  for (size_t index = 0; index < length && out + kLongestCharacter <= buffer.data() + buffer.size(); ++index) {
    out = put_utf8(out, width == 1   ? field<uint8_t>(data, index)
                        : width == 2 ? field<uint16_t>(data, 2 * index)
                                     : field<uint32_t>(data, 4 * index));
  }
  return {buffer.data(), out};
}

void Interpreter::note_free_of(uintptr_t code) {
  frees_at_[slot_of(code)].fetch_add(1, std::memory_order_relaxed);
  frees_of_code_.fetch_add(1);
  if (finalizing_state->load() == 0) return;
  // A fork may have left the reader behind.
  for (int patience = 1000; name_readers_ != 0; sleep_for(microseconds(1000))) {
    if (--patience == 0) name_readers_ = 0;
  }
}

Interpreter::ReadingNames::ReadingNames() { ++interpreter.name_readers_; }
Interpreter::ReadingNames::~ReadingNames() { --interpreter.name_readers_; }
Interpreter::ReadingNames::operator bool() const {
  return !interpreter.has_outlived(interpreter.state_of_this_thread());
}

}  // namespace heapscope::preload::python

#include "runtimes/python/interpreter.h"

#include "system/kernel.h"

namespace heapscope::preload::python {

constinit Interpreter interpreter;

std::string_view Interpreter::text_of(uintptr_t string, std::span<char> buffer) const {
  if (string == 0 || (field(field(string, abi::kObjectType), abi::kTypeFlags) & abi::kIsStringType) == 0) return {};
  const auto state = field<uint8_t>(string, abi::kStringState);
  const bool is_ascii = (state & abi::kStringIsAscii) != 0;
  const uintptr_t data = (state & abi::kStringIsCompact) == 0
                             ? field(string, layout.string.compact_data)
                             : string + (is_ascii ? layout.string.ascii_data : layout.string.compact_data);
  const size_t length = data != 0 ? field(string, abi::kStringLength) : 0, width = abi::character_bytes(state);
  char* out = buffer.data();
  for (size_t index = 0; index < length && out + abi::kLongestCharacter <= buffer.data() + buffer.size(); ++index) {
    out = abi::put_utf8(out, width == 1   ? field<uint8_t>(data, index)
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

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace heapscope::readers::objc {

struct EncodedType {
  enum class Kind : uint8_t { kOther, kObject, kPointer };

  std::string name;  // as in C
  uint64_t size = 0;
  uint64_t alignment = 1;
  Kind kind = Kind::kOther;
};

// Reads the @encode text of an instance variable. Gives nothing for a text that it does not understand.
std::optional<EncodedType> decode_type(std::string_view encoding);

}  // namespace heapscope::readers::objc

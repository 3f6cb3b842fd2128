#pragma once

#include <string>
#include <string_view>

// Values of two bits, four to a byte, with the first in the low bits. zstd spends at least one bit on a byte, and finds
// repeats by chance among so few different ones.
namespace heapscope::trace {

inline std::string pack_quarters(std::string values) {
  values.resize((values.size() + 3) / 4 * 4);
  std::string packed(values.size() / 4, '\0');
  for (const char* four = values.data(); char& byte : packed) {
    byte = static_cast<char>(four[0] | four[1] << 2 | four[2] << 4 | four[3] << 6);
    four += 4;
  }
  return packed;
}

// Up to three zeros follow the values that were packed.
inline std::string unpack_quarters(std::string_view packed) {
  std::string values(4 * packed.size(), '\0');
  for (char* value = values.data(); const char byte : packed) {
    for (const int shift : {0, 2, 4, 6}) *value++ = static_cast<char>(byte >> shift & 3);
  }
  return values;
}

}  // namespace heapscope::trace

#pragma once

#include "abi/python.h"

namespace heapscope::protocol::python {

inline constexpr Offset kTypeFlags = 168;
inline constexpr Offset kTypeDict = 264;
inline constexpr Offset kDictKeys = 32;
inline constexpr Offset kMethodOfFunction = 16;
inline constexpr Offset kFunctionName = 32;

struct DictKeys {
  uint64_t count;
  uint8_t log2_size, log2_index_bytes, kind;
  uint32_t version;
  int64_t usable, entries;

  static constexpr uint8_t kGeneral = 0;
};

}  // namespace heapscope::protocol::python

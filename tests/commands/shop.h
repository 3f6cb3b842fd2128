#pragma once

#include <nlohmann/json.hpp>

#include "support/checks.h"
#include "support/recording.h"

namespace heapscope::test {

inline const Scratch& shop_folder() {
  static const Scratch scratch;
  return scratch;
}

inline Recording record_shop(int lost, int rings, int buffer, const Arguments& options = {}) {
  static const std::string program = compile(shop_folder(), source_path("tests/commands/shop.c"));
  return record(shop_folder(), {program, std::to_string(lost), std::to_string(rings), std::to_string(buffer)}, options);
}

// 500 bytes lost, 3 cycles of 64 bytes, 320 bytes on the shelf, and a buffer of 1 MB.
inline const Recording& leaky_shop() {
  static const Recording recording = record_shop(5, 3, 1'000'000, {"--refcounts"});
  return recording;
}

}  // namespace heapscope::test

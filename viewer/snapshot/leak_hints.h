#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <map>
#include <utility>

#include "trace/model/ids.h"

namespace heapscope::snapshot {

// What a program has said about which of its blocks are leaks.
//
// A hint names an object by its address, and by the number of the next block to be allocated. If the block that a
// snapshot has there is older, it is the one that was meant. So a hint costs no search, and a free need not look for
// one.
struct LeakHints {
  struct Expectation {
    trace::BlockNumber next_block = 0;
    trace::StackId stack = 0;
    trace::Time time = 0;
  };

  absl::flat_hash_map<uint64_t, Expectation> expected_freed;
  absl::flat_hash_map<uint64_t, trace::BlockNumber> ignored;
  std::map<std::pair<uint64_t, uint64_t>, uint64_t> root_regions;  // how often each address and size is registered
  bool ignores_all = false;
};

}  // namespace heapscope::snapshot

#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <cstdint>

#include "trace/model/catalog.h"

namespace heapscope::analysis {

// The usable size that the allocator gives for each requested size.
class BlockSizes {
 public:
  explicit BlockSizes(const trace::Catalog& catalog);

  // The request itself where the trace does not say.
  uint64_t of(uint64_t requested) const { return requested < small_.size() ? small_[requested] : look_up(requested); }

 private:
  uint64_t look_up(uint64_t requested) const;

  absl::flat_hash_map<uint64_t, uint64_t> usable_;
  std::array<uint64_t, 2048> small_{};
};

}  // namespace heapscope::analysis

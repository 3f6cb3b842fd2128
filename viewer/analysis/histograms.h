#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <bit>
#include <cstdint>

#include "analysis/sampling.h"
#include "analysis/scope.h"

namespace heapscope::analysis {

// What the allocator makes of a request.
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

// Bin 0 holds the values 0 and 1; bin n those above 2^(n-1), up to and including 2^n.
inline size_t bin_of(uint64_t value) { return value <= 1 ? 0 : std::bit_width(value - 1); }

struct Histograms {
  static constexpr size_t kBins = 65;
  std::array<Amount, kBins> by_size{};
  std::array<uint64_t, kBins> block_bytes{};  // what the allocator gave for `by_size`
  std::array<Amount, kBins> by_lifetime{};    // in nanoseconds; of transient blocks
  Amount persistent;
};

Histograms histograms(const trace::Reader& reader, const Scope& scope);

}  // namespace heapscope::analysis

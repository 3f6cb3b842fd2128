#include "analysis/replay/sampling.h"

#include <algorithm>
#include <cmath>

#include "support/error.h"

namespace heapscope::analysis {

Amount estimate(uint64_t sample_bytes, uint64_t size, trace::BlockNumber block) {
  const double chance =
      -std::expm1(-static_cast<double>(std::max<uint64_t>(size, 1)) / static_cast<double>(sample_bytes));
  // Rounding up with the chance of the fraction keeps estimates whole without biasing them. Multiples of the golden
  // ratio spread evenly over [0, 1), and need no state.
  const double dither = static_cast<double>((block * 0x9e3779b97f4a7c15) >> 11) * 0x1p-53;
  const auto whole = [&](double exact) { return static_cast<uint64_t>(std::min(exact + dither, 0x1p63)); };
  return {whole(1 / chance), whole(static_cast<double>(size) / chance)};
}

void require_every_block(const trace::Reader& reader, std::string_view task) {
  if (reader.catalog().settings.sample_bytes == 0 || !reader.snapshots().empty()) return;
  throw Error(
      "{} needs every block, and {} holds only a sample; record without --sample, or for a memory graph with "
      "--snapshot exit",
      task, reader.path());
}

}  // namespace heapscope::analysis

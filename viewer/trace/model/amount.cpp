#include "trace/model/amount.h"

#include <algorithm>
#include <cmath>

namespace heapscope::trace {

Amount estimate(uint64_t sample_bytes, uint64_t size, BlockNumber block) {
  const double chance =
      -std::expm1(-static_cast<double>(std::max<uint64_t>(size, 1)) / static_cast<double>(sample_bytes));
  // Rounding up with the chance of the fraction keeps estimates whole without biasing them. Multiples of the golden
  // ratio spread evenly over [0, 1), and need no state.
  const double dither = static_cast<double>((block * 0x9e3779b97f4a7c15) >> 11) * 0x1p-53;
  const auto whole = [&](double exact) { return static_cast<uint64_t>(std::min(exact + dither, 0x1p63)); };
  return {whole(1 / chance), whole(static_cast<double>(size) / chance)};
}

}  // namespace heapscope::trace

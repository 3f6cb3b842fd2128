#include "modes/mode.h"

#include "modes/peak_watch.h"
#include "modes/sampler.h"

namespace heapscope::preload {

Mode mode = Mode::kNotStarted;

void choose_mode(const protocol::Options& options, const TracerLock& lock) {
  if (mode == Mode::kSampled) sampler.clear(lock);
  if (mode == Mode::kWatchingPeak) forget_peak();
  mode = options.sample_bytes != 0  ? Mode::kSampled
         : options.snapshot_at_peak ? Mode::kWatchingPeak
                                    : Mode::kEveryBlock;
}

}  // namespace heapscope::preload

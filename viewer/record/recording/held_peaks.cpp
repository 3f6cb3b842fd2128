#include "record/recording/held_peaks.h"

#include <utility>

namespace heapscope::record {

void HeldPeaks::write_settled(trace::Time now) {
  constexpr trace::Time kSettlingTime = 3'000'000'000;
  if (account_ && now >= account_->time + kSettlingTime) {
    recording_.catalog.accounts.push_back(*std::exchange(account_, std::nullopt));
  }
  if (snapshot_ && now >= snapshot_->info.time + snapshot_->info.pause + kSettlingTime) {
    recording_.writer.add_snapshot(*std::exchange(snapshot_, std::nullopt));
  }
}

}  // namespace heapscope::record

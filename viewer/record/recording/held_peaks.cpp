#include "record/recording/held_peaks.h"

#include <utility>

namespace heapscope::record {

void HeldPeaks::hold(trace::PackedSnapshot snapshot, trace::Time now) {
  Peak& peak = peaks_[snapshot.info.process];
  peak.snapshot = std::move(snapshot);
  peak.held_since = now;
}

void HeldPeaks::hold(trace::ResidentAccount account) {
  Peak& peak = peaks_[account.process];
  peak.account = std::move(account);
}

bool HeldPeaks::write_settled(Peak& peak, trace::Time now) {
  constexpr trace::Time kSettlingTime = 3'000'000'000;
  if (peak.account && now >= peak.account->time + kSettlingTime) {
    catalog_.accounts.push_back(*std::exchange(peak.account, std::nullopt));
  }
  if (peak.snapshot && now >= peak.held_since + kSettlingTime) {
    writer_.add_snapshot(*std::exchange(peak.snapshot, std::nullopt));
  }
  return !peak.account && !peak.snapshot;
}

void HeldPeaks::write_settled(trace::Time now) {
  for (auto entry = peaks_.begin(); entry != peaks_.end();) {
    entry = write_settled(entry->second, now) ? peaks_.erase(entry) : std::next(entry);
  }
}

void HeldPeaks::write_those_of(trace::ProcessId process) {
  if (auto entry = peaks_.extract(process)) write_settled(entry.mapped(), UINT64_MAX);
}

}  // namespace heapscope::record

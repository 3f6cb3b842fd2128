#include "trace/codec/tally.h"

#include <algorithm>

namespace heapscope::trace {
namespace {

void date_peak(Totals& totals, std::span<const Tick> ticks) {
  const uint64_t index = totals.peak_event_index;
  if (index <= ticks.front().events) return;
  const auto later = std::partition_point(ticks.begin(), ticks.end(), [&](Tick tick) { return tick.events < index; });
  totals.peak_time = later->time - (later->events - index) * event_spacing(later[-1], *later);
}

}  // namespace

Tally::Account& Tally::account_of(ProcessId process) {
  Account& account = processes_[process];
  if (!std::exchange(account.changed, true)) changed_.push_back(process);
  return account;
}

void Tally::end_run() {
  const Run run = std::exchange(run_, {.process = run_.process});
  if (run.events() == 0) return;
  const uint64_t events_before = tree_.totals.events;
  for (Account* account : {&tree_, &account_of(run.process)}) {
    Totals& totals = account->totals;
    if (account->live_bytes + run.most_growth > totals.peak_bytes) {
      totals.peak_bytes = account->live_bytes + run.most_growth;
      totals.peak_event_index = events_before + run.events_at_peak;
    }
    account->live_bytes += run.growth();
    totals.events += run.events();
    totals.allocations += run.allocations;
    totals.bytes += run.bytes;
    totals.frees += run.frees;
    totals.freed_bytes += run.freed_bytes;
    totals.count_events += run.count_events;
  }
}

void Tally::end_process(ProcessId process) {
  end_run();
  Account& account = account_of(process);
  tree_.live_bytes -= std::exchange(account.live_bytes, 0);
  ++tree_.totals.events;
  ++account.totals.events;
  account.has_ended = true;
}

EventSummary Tally::summarise(std::span<const Tick> ticks) {
  end_run();
  date_peak(tree_.totals, ticks);
  EventSummary summary{ticks.back().time, tree_.totals};
  for (const ProcessId process : changed_) {
    Account& account = processes_[process];
    account.changed = false;
    date_peak(account.totals, ticks);
    summary.processes.push_back({process, account.totals});
    if (account.has_ended) processes_.erase(process);
  }
  changed_.clear();
  return summary;
}

}  // namespace heapscope::trace

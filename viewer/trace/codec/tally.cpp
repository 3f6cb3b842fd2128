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

void Tally::add(std::span<const RawEvent> events) {
  while (!events.empty()) {
    size_t taken = 1;
    if (events[0].kind() == EventKind::kProcessEnd) {
      Account& account = account_of(static_cast<ProcessId>(events[0].subject));
      tree_.live_bytes -= std::exchange(account.live_bytes, 0);
      ++tree_.totals.events;
      ++account.totals.events;
      account.has_ended = true;
    } else {
      taken = add_run(threads_[events[0].thread()].process, events);
    }
    events = events.subspan(taken);
  }
}

// Sums the leading events of one process once, for both accounts: within them, both peak at the same event.
size_t Tally::add_run(ProcessId process, std::span<const RawEvent> events) {
  Totals run;
  int64_t growth = 0;
  int64_t most_growth = 0;
  uint32_t thread = events[0].thread();
  for (const RawEvent& event : events) {
    const EventKind kind = event.kind();
    if (kind == EventKind::kProcessEnd) break;
    if (event.thread() != thread) {
      thread = event.thread();
      if (threads_[thread].process != process) break;
    }
    // Arithmetic stands in for branches, since kinds follow no pattern that a processor predicts.
    const uint64_t allocates = kind == EventKind::kAllocate;
    const uint64_t frees = kind == EventKind::kFree;
    ++run.events;
    run.allocations += allocates;
    run.frees += frees;
    run.bytes += event.size & -allocates;
    run.freed_bytes += event.size & -frees;
    growth = static_cast<int64_t>(run.bytes - run.freed_bytes);
    run.peak_event_index = growth > most_growth ? run.events : run.peak_event_index;
    most_growth = std::max(most_growth, growth);
  }

  const uint64_t events_before = tree_.totals.events;
  for (Account* account : {&tree_, &account_of(process)}) {
    Totals& totals = account->totals;
    if (account->live_bytes + most_growth > totals.peak_bytes) {
      totals.peak_bytes = account->live_bytes + most_growth;
      totals.peak_event_index = events_before + run.peak_event_index;
    }
    account->live_bytes += growth;
    totals.events += run.events;
    totals.allocations += run.allocations;
    totals.bytes += run.bytes;
    totals.frees += run.frees;
    totals.freed_bytes += run.freed_bytes;
    totals.count_events += run.events - run.allocations - run.frees;
  }
  return run.events;
}

EventSummary Tally::summarise(std::span<const Tick> ticks) {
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

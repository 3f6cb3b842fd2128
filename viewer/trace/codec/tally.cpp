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
  Account& own = account_of(process);
  const auto headroom = [](const Account& account) { return account.totals.peak_bytes - account.live_bytes; };

  // Tables by kind stand in for branches, since kinds follow no pattern that a processor predicts.
  static constexpr uint64_t kSign[kEventKinds] = {1, UINT64_MAX, 0, 0};
  uint64_t counts[kEventKinds] = {}, sizes[kEventKinds] = {};
  uint64_t growth = 0;
  auto most_growth = static_cast<int64_t>(std::min(headroom(tree_), headroom(own)));
  auto event = events.begin(), peak = events.end();
  for (ThreadId thread = event->thread(); event != events.end(); ++event) {
    if (event->kind() == EventKind::kProcessEnd) break;
    if (event->thread() != thread) {
      thread = event->thread();
      if (threads_[thread].process != process) break;
    }
    const auto kind = static_cast<size_t>(event->kind());
    ++counts[kind];
    sizes[kind] += event->size;
    growth += kSign[kind] * event->size;
    if (static_cast<int64_t>(growth) > most_growth) [[unlikely]] {
      most_growth = static_cast<int64_t>(growth);
      peak = event;
    }
  }

  const auto of = [](const uint64_t* sums, EventKind kind) { return sums[static_cast<size_t>(kind)]; };
  const uint64_t events_before = tree_.totals.events, taken = event - events.begin();
  for (Account* account : {&tree_, &own}) {
    Totals& totals = account->totals;
    if (account->live_bytes + most_growth > totals.peak_bytes) {
      totals.peak_bytes = account->live_bytes + most_growth;
      totals.peak_event_index = events_before + (peak - events.begin()) + 1;
    }
    account->live_bytes += growth;
    totals.events += taken;
    totals.allocations += of(counts, EventKind::kAllocate);
    totals.bytes += of(sizes, EventKind::kAllocate);
    totals.frees += of(counts, EventKind::kFree);
    totals.freed_bytes += of(sizes, EventKind::kFree);
    totals.count_events += of(counts, EventKind::kCount);
  }
  return taken;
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

#include "record/snapshot/snapshots.h"

#include <algorithm>

namespace heapscope::record {

void Snapshots::order(TracedProcess& process, SnapshotOrder order) {
  queues_.try_emplace(process.id(), recording_, process, while_waiting_).first->second.add(std::move(order));
  recording_.calls.wake();
}

void Snapshots::advance() {
  if (queues_.empty()) return;
  const bool has_stops = process::may_have_stops();
  for (auto& [id, queue] : queues_) queue.advance(has_stops);
  std::erase_if(queues_, [](const auto& entry) { return entry.second.is_finished(); });
}

bool Snapshots::is_idle() const {
  return std::ranges::all_of(queues_, [](const auto& entry) { return entry.second.is_idle(); });
}

bool Snapshots::has_one_before_exit() const {
  return std::ranges::any_of(queues_, [](const auto& entry) { return entry.second.has_one_before_exit(); });
}

std::optional<std::chrono::microseconds> Snapshots::longest_wait() const {
  std::optional<std::chrono::microseconds> longest;
  for (const auto& [id, queue] : queues_) {
    if (queue.is_exiting()) return std::chrono::microseconds(100);
    if (queue.awaits_threads()) longest = std::chrono::milliseconds(1);
  }
  return longest;
}

void Snapshots::let_go() {
  for (auto& [id, queue] : queues_) queue.reap_regardless();
  std::erase_if(queues_, [](const auto& entry) { return !entry.second.is_exiting(); });
}

void Snapshots::await_exits() {
  process::poll_until([&] {
    advance();
    return std::ranges::none_of(queues_, [](const auto& entry) { return entry.second.is_exiting(); });
  });
  queues_.clear();
}

bool Snapshots::is_frozen_copy(int pid) const {
  return std::ranges::any_of(queues_, [&](const auto& entry) { return entry.second.is_copy(pid); });
}

}  // namespace heapscope::record

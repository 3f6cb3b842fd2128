#include "analysis/events/resident.h"

#include <algorithm>
#include <set>

#include "support/error.h"

namespace heapscope::analysis {

std::vector<ResidentRow> resident_rows(const trace::ResidentAccount& account) {
  const auto larger = [](const auto& a, const auto& b) { return a.bytes > b.bytes; };
  std::vector<ResidentRow> rows(static_cast<size_t>(last_value(trace::Use{})) + 1);
  for (const trace::ResidentShare& share : account.shares) {
    ResidentRow& row = rows[static_cast<size_t>(share.use)];
    row.use = share.use;
    row.bytes += share.bytes;
    row.parts.push_back(share);
  }
  std::erase_if(rows, [](const ResidentRow& row) { return row.parts.empty(); });
  for (ResidentRow& row : rows) std::stable_sort(row.parts.begin(), row.parts.end(), larger);
  std::stable_sort(rows.begin(), rows.end(), larger);
  return rows;
}

uint64_t bytes_used_for(const trace::ResidentAccount& account, trace::Use use) {
  uint64_t bytes = 0;
  for (const trace::ResidentShare& share : account.shares) bytes += share.use == use ? share.bytes : 0;
  return bytes;
}

std::vector<const trace::ResidentAccount*> accounts_of(const trace::Reader& reader,
                                                       const std::vector<bool>& processes) {
  std::vector<const trace::ResidentAccount*> accounts;
  for (const trace::ResidentAccount& account : reader.catalog().accounts) {
    if (processes.empty() || processes[account.process]) accounts.push_back(&account);
  }
  std::stable_sort(accounts.begin(), accounts.end(), [](const auto* a, const auto* b) { return a->time < b->time; });
  return accounts;
}

const trace::ResidentAccount* usual_account(const trace::Reader& reader, const std::vector<bool>& processes) {
  std::set<trace::Time> requests;
  for (const trace::SnapshotInfo& snapshot : reader.snapshots()) {
    if (snapshot.cause == trace::SnapshotCause::kRequest) requests.insert(snapshot.time);
  }
  const auto standing = [&](const trace::ResidentAccount* account) {
    return requests.contains(account->time)
               ? UINT64_MAX
               : account->resident_bytes - bytes_used_for(*account, trace::Use::kLiveBlocks);
  };
  const trace::ResidentAccount* best = nullptr;
  for (const trace::ResidentAccount* account : accounts_of(reader, processes)) {
    if (best == nullptr || standing(account) >= standing(best)) best = account;
  }
  return best;
}

const trace::ResidentAccount& choose_account(const trace::Reader& reader, const std::vector<bool>& processes,
                                             std::string_view name) {
  const std::vector<const trace::ResidentAccount*> accounts = accounts_of(reader, processes);
  if (accounts.empty()) {
    throw Error(
        "{} has no account of resident memory: one is made at each snapshot, and as a process grows past 16 MiB, but "
        "not at the exit of a smaller child; try 'heapscope snapshot PID' while it runs",
        reader.path());
  }
  if (name.empty()) return *usual_account(reader, processes);
  const auto last =
      std::find_if(accounts.rbegin(), accounts.rend(), [&](const auto* account) { return account->name == name; });
  if (last == accounts.rend())
    throw Error("there is no account at '{}'; without --at, 'heapscope resident' lists them", name);
  return **last;
}

}  // namespace heapscope::analysis

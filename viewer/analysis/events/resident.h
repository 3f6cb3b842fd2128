#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "trace/reader.h"

namespace heapscope::analysis {

// All shares of one use.
struct ResidentRow {
  trace::Use use = trace::Use::kLiveBlocks;
  uint64_t bytes = 0;
  std::vector<trace::ResidentShare> parts;  // largest first
};

// Largest first. They add up to the account's resident size.
std::vector<ResidentRow> resident_rows(const trace::ResidentAccount& account);

uint64_t bytes_used_for(const trace::ResidentAccount& account, trace::Use use);

// The accounts of these processes, by time. `processes` is indexed by ProcessId, and empty for all.
std::vector<const trace::ResidentAccount*> accounts_of(const trace::Reader& reader, const std::vector<bool>& processes);

// The account to show first: that of the last snapshot that someone asked for, or else the one whose resident size
// exceeds its live blocks the most. Null if there is none.
const trace::ResidentAccount* usual_account(const trace::Reader& reader, const std::vector<bool>& processes);

// The last account with this name, or without a name the usual one. Throws Error if there is none.
const trace::ResidentAccount& choose_account(const trace::Reader& reader, const std::vector<bool>& processes,
                                             std::string_view name);

}  // namespace heapscope::analysis

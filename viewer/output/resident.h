#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "analysis/stacks/calls.h"
#include "output/result_writer.h"
#include "trace/reader.h"

namespace heapscope::output {

// Two lines, the second without its end: whose account it is, and what made the process so large.
std::string resident_cause_text(const analysis::Calls& calls, const trace::ResidentAccount& account);

// `limit` bounds each list, but never the account's rows.
std::string resident_text(const analysis::Calls& calls, const trace::ResidentAccount& account, size_t limit);

// The accounts that could be shown instead; empty if there is no other.
std::string other_accounts_text(const trace::Reader& reader, const std::vector<const trace::ResidentAccount*>& accounts,
                                size_t limit);

// Within an open object.
void write_resident(JsonWriter& json, const trace::Reader& reader, const analysis::Calls& calls,
                    const trace::ResidentAccount& account, size_t limit);
void write_account_keys(ResultWriter& out, const analysis::Calls& calls, const trace::ResidentAccount& account,
                        size_t limit);

}  // namespace heapscope::output

#pragma once

#include <cstdint>
#include <string_view>

#include "trace/model/amount.h"
#include "trace/reader.h"

namespace heapscope::analysis {

using trace::Amount;
using trace::weigh;

// What an allocation or a free adds to the live blocks, and to the allocated ones. Arithmetic stands in for a branch on
// the kind, which follows no pattern that a processor predicts.
inline Amount change_by(trace::EventKind kind, const Amount& amount) {
  const uint64_t frees = -static_cast<uint64_t>(kind == trace::EventKind::kFree);
  return {(amount.count ^ frees) - frees, (amount.bytes ^ frees) - frees};
}
inline Amount allocated_by(trace::EventKind kind, const Amount& amount) {
  const uint64_t frees = -static_cast<uint64_t>(kind == trace::EventKind::kFree);
  return {amount.count & ~frees, amount.bytes & ~frees};
}

// Throws Error for a sampled trace. `task` begins the message: "finding leaks".
void require_every_block(const trace::Reader& reader, std::string_view task);

}  // namespace heapscope::analysis

#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "analysis/replay/sampling.h"
#include "analysis/replay/scope.h"
#include "analysis/stacks/calls.h"

namespace heapscope::analysis {

// What a group's key is.
enum class GroupBy : uint8_t {
  kStack,     // a StackId
  kFunction,  // the responsible FunctionId
  kType,      // a TypeId
  kSize,      // the requested size
  kThread,    // a ThreadId
  kModule,    // the ModuleId of the responsible call
  kCategory,  // the TypeId if it is known, else kFunctionCategory + the responsible FunctionId
};
inline constexpr uint64_t kFunctionCategory = uint64_t{1} << 32;
inline constexpr char kUnknownTypeName[] = "(unknown type)";

inline uint64_t category_key(const Calls& calls, trace::TypeId type, trace::StackId stack) {
  return type != 0 ? type : kFunctionCategory + calls.responsible(stack).function;
}

uint64_t group_key(const Calls& calls, GroupBy by, const trace::Event& event);
std::string group_name(const Calls& calls, GroupBy by, uint64_t key);  // whole, and not yet printable

// Blocks that were allocated within a scope.
struct Group {
  uint64_t key = 0;
  trace::StackId stack = 0;  // of its first block
  trace::TypeId type = 0;    // likewise
  Amount allocated;
  Amount persistent;        // not freed by the end of the range
  Amount live;              // persistent, and its process has not ended by then
  uint64_t peak_count = 0;  // the most alive at once
  uint64_t peak_bytes = 0;

  Amount transient() const { return allocated - persistent; }
};

// In the order of their first allocation. One pass over the events serves all of `groupings`.
// For what was alive at the peak, end the scope at `totals(reader, scope).peak` and read `live`.
std::vector<std::vector<Group>> group_allocations(const trace::Reader& reader, const Calls& calls, const Scope& scope,
                                                  const std::vector<GroupBy>& groupings);
std::vector<Group> group_allocations(const trace::Reader& reader, const Calls& calls, const Scope& scope, GroupBy by);

enum class Order : uint8_t { kBytes, kCount, kPersistent, kTransient, kLive, kPeak };

// Sorts, largest first, and keeps the first `limit`.
void rank(std::vector<Group>& groups, Order order, size_t limit = SIZE_MAX);

Group sum(const std::vector<Group>& groups);  // without the peaks, which do not add up

}  // namespace heapscope::analysis

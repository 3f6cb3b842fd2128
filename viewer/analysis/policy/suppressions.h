#pragma once

#include <absl/container/flat_hash_map.h>

#include <utility>
#include <vector>

#include "analysis/graph/leaks.h"
#include "analysis/policy/suppression_list.h"
#include "analysis/stacks/calls.h"

namespace heapscope::analysis {

// The lists of known leaks, as they apply to one trace.
class Suppressions {
 public:
  explicit Suppressions(std::vector<Suppression> entries = {}) : entries_(std::move(entries)) {}

  // The first entry that covers a block, or null.
  Suppression* match(const Calls& calls, trace::StackId stack, trace::TypeId type, std::string_view program = {});

  // Removes the leaks that an entry covers, and adds them to that entry's `used`. The first call adds the
  // traced programs' own entries.
  void apply(const Calls& calls, Leaks& leaks);

  const std::vector<Suppression>& entries() const { return entries_; }
  Amount suppressed() const;

  bool includes_known = false;  // whether the findings of known_findings.h count like any other

 private:
  std::vector<Suppression> entries_;
  bool has_own_entries_ = false;
  absl::flat_hash_map<std::pair<trace::StackId, trace::TypeId>, Suppression*> matches_;
};

}  // namespace heapscope::analysis

#pragma once

#include <vector>

#include "analysis/graph/ownership.h"
#include "analysis/graph/subjects.h"
#include "analysis/replay/sampling.h"
#include "trace/reader.h"

namespace heapscope::analysis {

// Subjects that are held in the same way: from one root and through one field, or by each other.
struct HeldAlike {
  uint64_t count = 0;
  uint64_t retained_bytes = 0;
  NodeId example = kNoNode;  // has a stack if any does; of those it retains most, and is nearest to its root
};

struct RetainedType {
  trace::TypeId type = 0;
  trace::StackId stack = 0;  // what tells blocks without a type apart
  Amount blocks;
  uint64_t block_size = 0;  // and what tells those without a stack
};

// What keeps some nodes alive, and what they keep alive. No byte is counted twice.
class Retention : public Ownership {
 public:
  Retention(const trace::Reader& reader, const Subjects& subjects);

  std::vector<NodeId> largest(size_t limit) const;  // by retained size
  std::vector<HeldAlike> groups() const;            // largest first
  std::vector<RetainedType> retained() const;       // besides the subjects themselves; largest first
  Amount own() const;
  uint64_t reached_bytes() const;  // retained, or shared with other holders

 private:
  const MemoryGraph& graph_;
  const std::vector<NodeId>& nodes_;
  std::vector<bool> is_subject_;
  std::vector<bool> is_below_subject_;  // in the dominator tree
};

}  // namespace heapscope::analysis

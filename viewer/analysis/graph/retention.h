#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "analysis/graph/dominators.h"
#include "analysis/graph/root_paths.h"
#include "analysis/sampling.h"
#include "trace/reader.h"

namespace heapscope::analysis {

// Nodes of one snapshot that a question is about.
struct Subjects {
  size_t snapshot = 0;
  MemoryGraph graph;
  std::vector<NodeId> nodes;
};

// By TypeId: whether the text names that type.
std::vector<bool> types_named(const trace::Catalog& catalog, std::string_view text);

// Those of the first of `snapshots` that has any: the instances of some types; else the block at an address, written
// as 0x..., or the variables of a name. An empty text stands for all roots.
std::optional<Subjects> find_subjects(const trace::Reader& reader, const std::vector<size_t>& snapshots,
                                      const std::vector<bool>& types, std::string_view text);

// Subjects that are held in the same way: from one root and through one field, or by each other.
struct HeldAlike {
  uint64_t count = 0;
  uint64_t retained_bytes = 0;
  NodeId example = kNoNode;  // the one that retains most, and of those the nearest to its root
};

struct RetainedType {
  trace::TypeId type = 0;
  trace::StackId stack = 0;  // what tells blocks without a type apart
  Amount blocks;
};

// What keeps some nodes alive, and what they keep alive. No byte is counted twice.
class Retention {
 public:
  Retention(const trace::Reader& reader, const Subjects& subjects);

  const Verdicts verdicts;
  const Dominators dominators;
  const RootPaths paths;

  std::vector<NodeId> largest(size_t limit) const;  // by retained size
  std::vector<HeldAlike> groups() const;            // largest first
  std::vector<RetainedType> retained() const;       // besides the subjects themselves; largest first
  Amount own() const;
  uint64_t reached_bytes() const;  // retained, or shared with other holders

 private:
  std::vector<bool> below_a_subject() const;

  const MemoryGraph& graph_;
  const std::vector<NodeId>& nodes_;
  std::vector<bool> is_subject_;
};

}  // namespace heapscope::analysis

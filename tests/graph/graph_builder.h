#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "analysis/graph/memory_graph.h"
#include "trace/codec/version_1.h"

namespace heapscope::test {

// Makes a memory graph by hand. Blocks are as old as their order says, and a root's id is good only for `edge`.
class GraphBuilder {
 public:
  using NodeId = trace::NodeId;

  explicit GraphBuilder(trace::Catalog& catalog) : catalog_(catalog) {}

  NodeId block(const std::string& type = "", uint64_t size = 16, trace::TypeRole role = trace::TypeRole::kObject) {
    const trace::TypeId id = type.empty() ? 0 : catalog_.intern_type("C++", type);
    if (id != 0) catalog_.edit_type(id).role = role;
    const auto node = static_cast<NodeId>(snapshot.blocks.size());
    snapshot.blocks.push_back({.address = 0x100000 * (uint64_t{node} + 1), .size = size, .number = node, .type = id});
    return node;
  }

  NodeId object(const std::string& type, trace::Counts counts, trace::TypeRole role = trace::TypeRole::kObject) {
    counts.node = block(type, 16, role);
    snapshot.counts.push_back(counts);
    return counts.node;
  }

  NodeId root(const std::string& name, trace::RootKind kind = trace::RootKind::kGlobal) {
    snapshot.roots.push_back({kind, catalog_.intern(name)});
    return static_cast<NodeId>(kFirstRoot + snapshot.roots.size() - 1);
  }

  void edge(NodeId from, NodeId to, trace::Strength strength, const std::string& field = "",
            trace::EdgeFlags flags = 0) {
    flags |= trace::flags_in_text(field);
    edges_.push_back({from, {to, catalog_.intern(field), 0, strength, flags}});
  }

  analysis::MemoryGraph build() const {
    trace::Snapshot built = snapshot;
    auto edges = edges_;
    std::stable_sort(edges.begin(), edges.end(), [](const auto& a, const auto& b) { return a.first < b.first; });
    built.first_edge.resize(built.node_count() + size_t{1});
    for (const auto& [from, edge] : edges) {
      built.first_edge[(from >= kFirstRoot ? from - kFirstRoot + built.blocks.size() : from) + 1]++;
      built.edges.push_back(edge);
    }
    for (NodeId node = 0; node < built.node_count(); node++) built.first_edge[node + 1] += built.first_edge[node];
    return {catalog_, std::move(built)};
  }

  trace::Snapshot snapshot;

 private:
  static constexpr NodeId kFirstRoot = 1U << 31;

  trace::Catalog& catalog_;
  std::vector<std::pair<NodeId, trace::Edge>> edges_;
};

}  // namespace heapscope::test

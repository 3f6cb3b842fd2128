#include "analysis/graph/root_paths.h"

#include <algorithm>
#include <array>
#include <deque>

namespace heapscope::analysis {
namespace {

constexpr uint32_t kEdgesKeptAtEachEnd = 32;

}  // namespace

// Breadth first, with one queue for each grade of edge. An edge is followed only when no better one is left.
class RootPaths::Search {
 public:
  explicit Search(RootPaths& paths) : paths_(paths), graph_(*paths.graph_), has_path_(paths.has_path_) {}

  void run() {
    for (NodeId root = graph_.block_count(); root < graph_.node_count(); root++) offer_edges_of(root);
    for (auto queue = queues_.begin(); queue != queues_.end();) {
      if (queue->empty()) {
        ++queue;
        continue;
      }
      const Offer offer = queue->front();
      queue->pop_front();
      prefetch_for(*queue);
      if (has_path_[offer.to]) continue;
      has_path_[offer.to] = true;
      const Step before = paths_.step_to(offer.from);
      const uint32_t depth = before.depth + 1;
      paths_.steps_[offer.to] = {offer.from, offer.edge, depth,
                                 depth <= kEdgesKeptAtEachEnd ? offer.to : before.end_of_start};
      paths_.order_.push_back(offer.to);
      offer_edges_of(offer.to);
      queue = queues_.begin();
    }
  }

 private:
  enum Grade : uint8_t { kStrong, kRaw, kUnknown, kFromOtherRoot, kFromStack, kBorrowed, kWeak, kStale, kGrades };

  struct Offer {
    NodeId from;
    EdgeId edge;
    NodeId to;
  };

  Grade grade(NodeId from, const trace::Edge& edge) const {
    if (edge.strength == trace::Strength::kWeak || edge.strength == trace::Strength::kUnowned) return kWeak;
    if (!graph_.may_own(from, edge)) return kStale;
    if (!graph_.keeps_alive(from, edge)) return kBorrowed;
    if (graph_.is_root(from)) {
      const trace::RootKind kind = graph_.snapshot().root(from).kind;
      if (kind == trace::RootKind::kStack || kind == trace::RootKind::kRegisters) return kFromStack;
      if (kind != trace::RootKind::kGlobal) return kFromOtherRoot;
    }
    if (edge.strength == trace::Strength::kStrong) return kStrong;
    return edge.strength == trace::Strength::kRaw ? kRaw : kUnknown;
  }

  [[gnu::always_inline]] void prefetch_for(const std::deque<Offer>& queue) const {
    if (queue.size() <= 2 * MemoryGraph::kLookAhead) return;
    const Offer& later = queue[2 * MemoryGraph::kLookAhead];
    graph_.prefetch_node(later.to);
    __builtin_prefetch(&paths_.steps_[later.from]);
    __builtin_prefetch(&paths_.steps_[later.to]);
    graph_.prefetch_edges(queue[MemoryGraph::kLookAhead].to);
  }

  void offer_edges_of(NodeId from) {
    for (const trace::Edge& edge : graph_.edges_of(from)) {
      if (has_path_[edge.to] || graph_.is_root(edge.to)) continue;
      queues_[grade(from, edge)].push_back({from, graph_.id_of(edge), edge.to});
    }
  }

  RootPaths& paths_;
  const MemoryGraph& graph_;
  std::vector<bool>& has_path_;
  std::array<std::deque<Offer>, kGrades> queues_;
};

RootPaths::RootPaths(const MemoryGraph& graph)
    : graph_(&graph),
      has_path_(graph.node_count()),
      steps_(std::make_unique_for_overwrite<Step[]>(graph.node_count())) {
  order_.reserve(graph.block_count());
  Search(*this).run();
}

std::vector<EdgeId> RootPaths::last_edges(NodeId node, uint32_t count) const {
  std::vector<EdgeId> edges(count);
  for (; count > 0; node = holder(node)) edges[--count] = edge_to(node);
  return edges;
}

std::vector<EdgeId> RootPaths::path_to(NodeId node) const { return last_edges(node, depth(node)); }

std::vector<Link> RootPaths::links_to(NodeId node) const {
  const Step step = step_to(node);
  if (step.depth <= 2 * kEdgesKeptAtEachEnd) return describe_path(*graph_, path_to(node));
  std::vector<Link> links = describe_path(*graph_, path_to(step.end_of_start));
  std::vector<Link> end = describe_path(*graph_, last_edges(node, kEdgesKeptAtEachEnd));
  end.front().skipped = step.depth - 2 * kEdgesKeptAtEachEnd;
  links.insert(links.end(), std::make_move_iterator(end.begin()), std::make_move_iterator(end.end()));
  return links;
}

Link RootPaths::link_ending_in(EdgeId edge) const {
  std::vector<EdgeId> edges{edge};
  for (NodeId node = graph_->source_of(edge); is_folded(*graph_, node, graph_->edge(edges.front())) &&
                                              holder(node) != kNoNode && edges.size() < kEdgesKeptAtEachEnd;
       node = holder(node)) {
    edges.insert(edges.begin(), edge_to(node));
  }
  return describe_path(*graph_, edges).back();
}

}  // namespace heapscope::analysis

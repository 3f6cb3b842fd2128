#include "analysis/graph/root_paths.h"

#include <algorithm>
#include <array>
#include <bit>
#include <deque>

namespace heapscope::analysis {
namespace {

constexpr uint32_t kEdgesKeptAtEachEnd = 32;

}  // namespace

// Breadth first, with one queue for each rank. An edge is followed only when no better one is left.
class RootPaths::Search {
 public:
  explicit Search(RootPaths& paths) : paths_(paths), graph_(*paths.graph_), has_path_(paths.has_path_) {}

  void run() {
    for (NodeId root = graph_.block_count(); root < graph_.node_count(); root++) offer_edges_of(root);
    // A member of a variable, as in `benchmark.database`, says more than a pointer that some function was passed.
    std::deque<Offer>& locals = queues_[static_cast<size_t>(Rank::kLocalPointer)];
    std::stable_partition(locals.begin(), locals.end(), [&](const Offer& offer) {
      return graph_.catalog().text(graph_.edge(offer.edge).field).find_first_of(".[") != std::string::npos;
    });
    while (waiting_ != 0) {
      const int rank = std::countr_zero(waiting_);
      std::deque<Offer>& queue = queues_[rank];
      const Offer offer = queue.front();
      queue.pop_front();
      if (queue.empty()) waiting_ &= ~(1U << rank);
      prefetch_for(queue);
      if (!has_path_[offer.to]) take(offer, static_cast<Rank>(rank));
    }
  }

 private:
  struct Offer {
    NodeId from;
    EdgeId edge;
    NodeId to;
    Rank worst;  // of the path up to `from`
    bool is_guess;
  };

  void take(const Offer& offer, Rank rank) {
    has_path_[offer.to] = true;
    const Step before = paths_.step_to(offer.from);
    const uint32_t depth = before.depth + 1;
    paths_.steps_[offer.to] = {offer.from, offer.edge, depth,
                               depth <= kEdgesKeptAtEachEnd ? offer.to : before.end_of_start};
    const Rank worst = std::max(offer.worst, rank);
    paths_.standings_[offer.to] = {rank, worst, offer.is_guess};
    paths_.order_.push_back(offer.to);
    offer_edges_of(offer.to, worst, offer.is_guess);
  }

  [[gnu::always_inline]] void prefetch_for(const std::deque<Offer>& queue) const {
    if (queue.size() <= 2 * MemoryGraph::kLookAhead) return;
    const Offer& later = queue[2 * MemoryGraph::kLookAhead];
    graph_.prefetch_node(later.to);
    __builtin_prefetch(&paths_.steps_[later.from]);
    __builtin_prefetch(&paths_.steps_[later.to]);
    __builtin_prefetch(&paths_.standings_[later.to]);
    graph_.prefetch_edges(queue[MemoryGraph::kLookAhead].to);
  }

  void offer_edges_of(NodeId from, Rank worst = Rank::kOwner, bool is_guess = false) {
    for (const trace::Edge& edge : graph_.edges_of(from)) {
      if (has_path_[edge.to] || graph_.is_root(edge.to)) continue;
      const auto rank = static_cast<size_t>(paths_.ranks_.of(from, edge));
      queues_[rank].push_back({from, graph_.id_of(edge), edge.to, worst, is_guess || analysis::is_guess(edge)});
      waiting_ |= 1U << rank;
    }
  }

  RootPaths& paths_;
  const MemoryGraph& graph_;
  std::vector<bool>& has_path_;
  std::array<std::deque<Offer>, kRanks> queues_;
  uint32_t waiting_ = 0;  // a bit for each queue that is not empty
};

RootPaths::RootPaths(const MemoryGraph& graph)
    : graph_(&graph),
      ranks_(graph),
      has_path_(graph.node_count()),
      steps_(std::make_unique_for_overwrite<Step[]>(graph.node_count())),
      standings_(std::make_unique_for_overwrite<Standing[]>(graph.node_count())) {
  order_.reserve(graph.block_count());
  Search(*this).run();
}

bool RootPaths::root_rivals_path(NodeId root, const trace::Edge& edge) const {
  const trace::RootKind kind = graph_->snapshot().root(root).kind;
  if (kind == trace::RootKind::kStack || kind == trace::RootKind::kRegisters)
    return edge_to(edge.to) == graph_->id_of(edge);
  return ranks_.of(root, edge) <= standings_[edge.to].last;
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
  const auto shows_guess = [](const Link& link) { return link.is_guess; };
  if (is_guess(node) && std::none_of(links.begin(), links.end(), shows_guess))
    links[links.size() - end.size()].is_guess = true;  // it stands for the part that is left out
  return links;
}

Link RootPaths::link_ending_in(EdgeId edge) const {
  std::vector<EdgeId> edges{edge};
  for (NodeId node = graph_->source_of(edge);
       holder(node) != kNoNode && edges.size() < kEdgesKeptAtEachEnd &&
       is_folded(*graph_, graph_->edge(edge_to(node)), graph_->edge(edges.front()));
       node = holder(node)) {
    edges.insert(edges.begin(), edge_to(node));
  }
  return describe_path(*graph_, edges).back();
}

}  // namespace heapscope::analysis

#include "snapshot/edge_lists.h"

#include <numeric>

#include "support/error.h"

namespace heapscope::snapshot {
namespace {

// Copies spans of edges, and gives back the pages of those that it has copied in a row.
class EdgeMover {
 public:
  explicit EdgeMover(std::vector<trace::Edge>& to) : to_(to) {}

  void move(std::span<trace::Edge> edges) {
    constexpr ptrdiff_t kWorthGivingBack = 1 << 19;
    if (edges.data() != copied_end_) copied_ = edges.data();
    copied_end_ = edges.data() + edges.size();
    move_to_end(to_, edges);
    if (copied_end_ - copied_ < kWorthGivingBack) return;
    give_pages_back(copied_, (copied_end_ - copied_) * sizeof(trace::Edge));
    copied_ = copied_end_;
  }

 private:
  std::vector<trace::Edge>& to_;
  const trace::Edge *copied_ = nullptr, *copied_end_ = nullptr;
};

}  // namespace

void AddedEdges::start_run(trace::NodeId from, uint64_t base) {
  if (edges_.size() > UINT32_MAX) throw Error("it has more than {} pointers of a known type", UINT32_MAX);
  append(runs_, {from, static_cast<uint32_t>(edges_.size()), base});
}

void AddedEdges::merge_into(trace::Snapshot& snapshot, ScannedEdges scanned) && {
  // A counting sort of the runs by node. It leaves `first` with where each node's runs end.
  std::vector<uint64_t>& first = snapshot.first_edge;
  first.assign(snapshot.node_count() + size_t{1}, 0);
  for (const Run& run : runs_) ++first[run.from + 1];
  std::partial_sum(first.begin(), first.end(), first.begin());
  struct Span {
    uint32_t first, count;
  };
  std::vector<Span> spans(runs_.size());
  for (size_t run = 0; run < runs_.size(); ++run) {
    const size_t count = end_of(run) - runs_[run].first;
    spans[first[runs_[run].from]++] = {runs_[run].first, static_cast<uint32_t>(count)};
  }
  runs_ = std::vector<Run>();

  snapshot.edges.reserve(edges_.size() + scanned.edges.size());
  EdgeMover added_mover(snapshot.edges), scanned_mover(snapshot.edges);
  std::span<trace::Edge> unmoved = scanned.edges;
  size_t waiting = 0;  // scanned edges of the nodes since the last added one, which are moved together
  const auto move_scanned = [&] {
    scanned_mover.move(unmoved.first(waiting));
    unmoved = unmoved.subspan(std::exchange(waiting, 0));
  };
  for (size_t node = 0, span = 0; node < snapshot.node_count(); ++node) {
    const size_t end = std::exchange(first[node], snapshot.edges.size() + waiting);
    if (span != end && waiting != 0) move_scanned();
    for (; span != end; ++span) added_mover.move({edges_.data() + spans[span].first, spans[span].count});
    if (node < scanned.count.size()) waiting += scanned.count[node];
  }
  move_scanned();
  first.back() = snapshot.edges.size();
}

}  // namespace heapscope::snapshot

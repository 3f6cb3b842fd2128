#pragma once

#include <cstdint>
#include <vector>

#include "support/large_vectors.h"
#include "trace/model/snapshot.h"

// The edges of a graph under construction. They are most of its memory, so none stores where it comes from.
namespace heapscope::snapshot {

// The edges that the word scan found in blocks.
struct ScannedEdges {
  std::vector<trace::Edge> edges;  // by block
  std::vector<uint32_t> count;     // for each block
};

struct AddedEdge {
  trace::NodeId from;
  trace::Edge edge;
  uint64_t slot;  // the address of its pointer, or 0
};

// The edges that readers and roots added, in their order. Neighbours that come from the same bytes form a run.
class AddedEdges {
 public:
  class Iterator {
   public:
    Iterator(const AddedEdges& all, size_t index) : all_(&all), index_(index) {}
    AddedEdge operator*() const {
      const trace::Edge& edge = all_->edges_[index_];
      return {all_->runs_[run_].from, edge, all_->runs_[run_].base + edge.offset};
    }
    void operator++() { run_ += ++index_ == all_->end_of(run_); }
    bool operator!=(const Iterator& other) const { return index_ != other.index_; }

   private:
    const AddedEdges* all_;
    size_t index_, run_ = 0;
  };

  void add(const AddedEdge& added) {
    const uint64_t base = added.slot - added.edge.offset;
    if (runs_.empty() || runs_.back().from != added.from || runs_.back().base != base) start_run(added.from, base);
    append(edges_, added.edge);
  }

  size_t size() const { return edges_.size(); }
  trace::Edge& operator[](size_t index) { return edges_[index]; }  // whose offset must stay
  Iterator begin() const { return {*this, 0}; }
  Iterator end() const { return {*this, size()}; }

  // Gives each of the snapshot's nodes its added edges, and then its scanned ones.
  void merge_into(trace::Snapshot& snapshot, ScannedEdges scanned) &&;

 private:
  struct Run {
    trace::NodeId from;
    uint32_t first;  // edge
    uint64_t base;   // from which the edges' offsets count
  };

  void start_run(trace::NodeId from, uint64_t base);
  size_t end_of(size_t run) const { return run + 1 < runs_.size() ? runs_[run + 1].first : edges_.size(); }

  std::vector<trace::Edge> edges_;
  std::vector<Run> runs_;
};

}  // namespace heapscope::snapshot

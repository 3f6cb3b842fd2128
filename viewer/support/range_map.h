#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <vector>

namespace heapscope {

// Pieces of the address space that never overlap. A Piece has `begin` and `end`, and keeps its other members when it is
// cut.
template <typename Piece>
class RangeMap {
 public:
  // It replaces whatever was there.
  void add(const Piece& piece) {
    if (piece.begin >= piece.end) return;
    remove(piece.begin, piece.end);
    by_end_[piece.end] = piece;
  }

  // Calls `on_removed(begin, end)` for each part that was there, in ascending order.
  void remove(uint64_t begin, uint64_t end, const auto& on_removed) {
    if (begin >= end) return;
    for (auto next = by_end_.upper_bound(begin); next != by_end_.end() && next->second.begin < end;) {
      Piece& piece = next->second;
      on_removed(std::max(piece.begin, begin), std::min(piece.end, end));
      if (piece.begin < begin) (by_end_[begin] = piece).end = begin;
      if (piece.end > end) {
        piece.begin = end;
        return;
      }
      next = by_end_.erase(next);
    }
  }
  void remove(uint64_t begin, uint64_t end) {
    remove(begin, end, [](uint64_t /*begin*/, uint64_t /*end*/) {});
  }

  bool empty() const { return by_end_.empty(); }
  bool contains(uint64_t address) const { return find(address) != nullptr; }
  const Piece* find(uint64_t address) const {
    const auto next = by_end_.upper_bound(address);
    return next != by_end_.end() && next->second.begin <= address ? &next->second : nullptr;
  }

  std::vector<Piece> by_address() const {
    std::vector<Piece> pieces;
    pieces.reserve(by_end_.size());
    for (const auto& [end, piece] : by_end_) pieces.push_back(piece);
    return pieces;
  }

 private:
  std::map<uint64_t, Piece> by_end_;
};

}  // namespace heapscope

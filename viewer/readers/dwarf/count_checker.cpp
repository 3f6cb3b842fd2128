#include "readers/dwarf/count_checker.h"

#include <algorithm>
#include <tuple>

namespace heapscope::readers::native {
namespace {

// Calls `visit(from, edge, slot)`.
void for_each_scanned(const Heap& heap, auto& scanned, const auto& visit) {
  auto edge = scanned.edges.begin();
  for (NodeId from = 0; from < heap.blocks().size(); ++from) {
    for (auto end = edge + scanned.count[from]; edge != end; ++edge)
      visit(from, *edge, heap.blocks()[from].address + edge->offset);
  }
}

}  // namespace

void CountChecker::add(const Counted& counted) {
  index_.resize(heap_.blocks().size(), kNoNode);
  index_[counted.node] = index_[heap_.block_at(counted.control)] = static_cast<uint32_t>(counted_.size());
  append(counted_, counted);
  if (counted.strong > 0) heap_.set_counts({.node = counted.node, .strong = counted.strong, .weak = counted.weak});
}

const Counted* CountChecker::find(uint64_t control) const {
  const Counted* counted = of_block(heap_.block_at(control));
  return counted && counted->control == control ? counted : nullptr;
}

const Counted* CountChecker::of_block(NodeId block) const {
  return index_of(block) != kNoNode ? &counted_[index_of(block)] : nullptr;
}

void CountChecker::add_owners(NodeId object, uint32_t count) {
  Counted& counted = counted_[index_of(object)];
  counted.strong += count;
  heap_.set_counts({.node = object, .strong = counted.strong, .weak = counted.weak});
}

bool CountChecker::may_be_clearing(NodeId block) {
  return heap_.catalog().types[heap_.blocks()[block].type].role == trace::TypeRole::kStorage &&
         threads_.may_be_clearing(block);
}

void CountChecker::refer(const Place& place, trace::StringId field, const Counted& counted, Strength strength) {
  const bool may_be_stale = place.trust == Trust::kGuess || (is_in_local(heap_, place) && counted.weak == 0);
  if (may_be_stale && strength == Strength::kWeak) {
    return heap_.add_edge(place.owner, place.address, counted.node, field, Strength::kRaw);
  }
  Credibility credibility = strength == Strength::kWeak            ? Credibility::kWeak
                            : place.trust == Trust::kGuess         ? Credibility::kDoubtful
                            : is_in_local(heap_, place)            ? Credibility::kLocal
                            : place.owner >= heap_.blocks().size() ? Credibility::kGlobal
                            : place.trust == Trust::kLikely        ? Credibility::kLikely
                                                                   : Credibility::kCertain;
  if ((credibility == Credibility::kCertain || credibility == Credibility::kLikely) && !counted.is_rust &&
      may_be_clearing(place.owner)) {
    credibility = Credibility::kDoubtful;
  }
  append(references_, {index_of(counted.node), credibility, false, place.owner, field, place.address});
  heap_.explain(place.address, kWordSize);
}

void CountChecker::own_if_unshared(const Place& place, trace::StringId field, NodeId block, uint64_t control) {
  auto [entry, is_new] = custom_owners_.try_emplace(block, CustomOwner{place, field, control});
  entry->second.is_alone = is_new && !heap_.counts(block);
  is_new ? heap_.explain(place.address, kWordSize)
         : heap_.add_edge(place.owner, place.address, block, field, Strength::kUnknown);
}

void CountChecker::settle_custom_owners(const ScannedEdges& scanned) {
  if (custom_owners_.empty()) return;
  auto count_pointer = [&](NodeId to, uint64_t slot) {
    auto found = custom_owners_.find(to);
    if (found == custom_owners_.end()) return;
    // A pointer that is followed by the control block's address is a shared_ptr or weak_ptr, which the counts account
    // for.
    CustomOwner& owner = found->second;
    owner.is_alone &= owner.control != 0 && heap_.read<uint64_t>(slot + kWordSize) == owner.control;
  };
  for_each_scanned(heap_, scanned,
                   [&](NodeId, const trace::Edge& edge, uint64_t slot) { count_pointer(edge.to, slot); });
  for (const AddedEdge added : heap_.added_edges()) count_pointer(added.edge.to, added.slot);
  for (const auto& [block, owner] : custom_owners_) {
    // With a count that its one owner explains, a stale shared_ptr does not keep the object.
    if (owner.is_alone && owner.control != 0) heap_.set_counts({.node = block, .strong = 1});
    // Analysis takes a raw pointer for an owner only where a control block has it.
    Strength unsure = owner.control != 0 ? Strength::kRaw : Strength::kUnknown;
    heap_.add_edge(owner.place.owner, owner.place.address, block, owner.field,
                   owner.is_alone ? Strength::kStrong : unsure);
  }
}

// In C++ only an owner holds a control block's address. In Rust any pointer may own, as one from into_raw does, and
// moves leave many stale copies; so there no scanned word is taken for an owner. The same holds where the count was
// inferred.
std::vector<bool> CountChecker::collect_scanned_words(ScannedEdges& scanned) {
  std::vector<bool> has_other_holders(counted_.size());
  for (const AddedEdge added : heap_.added_edges()) {
    uint32_t index = index_of(added.edge.to);
    if (index == kNoNode) continue;
    const Counted& counted = counted_[index];
    bool may_own = false;
    if (counted.is_rust || counted.is_inferred) {
      // A future has borrows of what it holds.
      may_own = added.from >= heap_.blocks().size() ||
                heap_.catalog().types[heap_.blocks()[added.from].type].role != trace::TypeRole::kClosure;
    } else if (added.slot != 0) {
      may_own = heap_.read<uint64_t>(added.slot) == counted.control;
    } else {
      may_own = added.from >= heap_.blocks().size() && threads_.point_into({counted.control, counted.control + 1});
    }
    if (may_own) has_other_holders[index] = true;
  }
  for_each_scanned(heap_, scanned, [&](NodeId from, trace::Edge& edge, uint64_t slot) {
    uint32_t index = index_of(edge.to);
    if (index == kNoNode) return;
    if (counted_[index].is_rust || counted_[index].is_inferred) {
      if (from != edge.to) has_other_holders[index] = true;
      if (counted_[index].is_inferred && edge.to == counted_[index].node &&
          heap_.read<uint64_t>(slot) == counted_[index].control)
        edge.flags |= trace::kMayOwn;
    } else if (heap_.read<uint64_t>(slot) == counted_[index].control) {
      append(references_,
             {index, Credibility::kDoubtful, true, from, 0, static_cast<uint64_t>(&edge - scanned.edges.data())});
    }
  });
  return has_other_holders;
}

void CountChecker::add_edge(const Counted& counted, const Reference& reference, Strength strength) {
  if (!reference.is_scanned) {
    const bool may_own =
        counted.is_inferred && reference.credibility == Credibility::kDoubtful && strength == Strength::kRaw;
    return heap_.add_edge(reference.from, reference.slot, counted.node, reference.field, strength,
                          may_own ? trace::kMayOwn : 0);
  }
  if (strength == Strength::kRaw) return;
  trace::Edge& edge = scanned_[reference.slot];
  edge.to = counted.node;
  edge.strength = strength;
  edge.offset -= std::min<uint32_t>(edge.offset, kWordSize);  // where the pair begins
}

void CountChecker::settle_one(const Counted& counted, std::span<const Reference> references, bool has_other_holders) {
  auto with_credibility = [&](Credibility credibility) {
    auto below = [&](Credibility limit, bool inclusive) {
      return std::partition_point(references.begin(), references.end(), [&](const Reference& one) {
        return one.credibility < limit || (inclusive && one.credibility == limit);
      });
    };
    return std::span(below(credibility, false), below(credibility, true));
  };

  size_t weak_left = counted.weak - std::min<size_t>(counted.weak, with_credibility(Credibility::kWeak).size());
  for (const Reference& reference : with_credibility(Credibility::kWeak)) add_edge(counted, reference, Strength::kWeak);

  size_t strong_left = counted.strong;
  bool is_consistent = true;
  for (Credibility credibility : {Credibility::kCertain, Credibility::kGlobal, Credibility::kLikely}) {
    std::span<const Reference> group = with_credibility(credibility);
    is_consistent &= group.size() <= strong_left;
    if (is_consistent) strong_left -= group.size();
    for (const Reference& reference : group)
      add_edge(counted, reference, is_consistent ? Strength::kStrong : Strength::kRaw);
  }

  // A local variable is an owner as long as part of the count is unexplained. Any further ones may be stale.
  for (const Reference& reference : with_credibility(Credibility::kLocal)) {
    const bool is_owner = is_consistent && strong_left > 0;
    strong_left -= is_owner;
    add_edge(counted, reference, is_owner ? Strength::kStrong : Strength::kUnknown);
  }

  // An object's pointer to itself is taken for enable_shared_from_this's.
  std::vector<const Reference*> doubtful;
  bool may_be_weak = false;
  bool has_weak_self = false;
  for (const Reference& reference : with_credibility(Credibility::kDoubtful)) {
    if (reference.is_scanned && reference.from == counted.node && weak_left > 0 &&
        !std::exchange(has_weak_self, true)) {
      add_edge(counted, reference, Strength::kWeak);
      --weak_left;
    } else {
      doubtful.push_back(&reference);
      may_be_weak |= reference.is_scanned;
    }
  }
  may_be_weak &= weak_left > 0;
  // If there are more words than owners, some are stale. That does not matter if one block has them all.
  bool has_one_holder = std::all_of(doubtful.begin(), doubtful.end(),
                                    [&](const Reference* one) { return one->from == doubtful.front()->from; });
  bool are_owners =
      is_consistent && !has_other_holders && !may_be_weak && (doubtful.size() <= strong_left || has_one_holder);
  has_ambiguous_counts_ |= may_be_weak && strong_left > 0 && !has_other_holders;
  for (const Reference* reference : doubtful) {
    bool is_owner = are_owners && strong_left > 0;
    strong_left -= is_owner;
    add_edge(counted, *reference,
             is_owner                                  ? Strength::kStrong
             : counted.strong == 0 && counted.weak > 0 ? Strength::kWeak
                                                       : Strength::kRaw);
  }

  // While its destructor runs, an object has one weak reference more than there are weak pointers.
  const trace::Block& block = heap_.blocks()[counted.node];
  bool is_destroyed = counted.strong == 0 && ((counted.weak > 0 && weak_left == 0) ||
                                              !threads_.point_into({block.address, block.address + block.size}));
  if (is_destroyed)
    heap_.set_counts({.node = counted.node, .weak = counted.weak, .state = trace::ObjectState::kDeinitialised});
}

void CountChecker::settle(ScannedEdges& scanned) {
  settle_custom_owners(scanned);
  if (counted_.empty()) return;
  std::vector<bool> has_other_holders = collect_scanned_words(scanned);
  scanned_ = scanned.edges;
  // They come in a few ordered runs, which a merge sort is quick at.
  std::stable_sort(references_.begin(), references_.end(), [](const Reference& a, const Reference& b) {
    return std::tie(a.counted, a.credibility, b.is_scanned, a.slot) <
           std::tie(b.counted, b.credibility, a.is_scanned, b.slot);
  });
  auto first = references_.begin();
  for (uint32_t index = 0; index < counted_.size(); ++index) {
    auto last = std::find_if(first, references_.end(), [&](const Reference& one) { return one.counted != index; });
    settle_one(counted_[index], {first, last}, has_other_holders[index]);
    first = last;
    // Releasing the settled references makes room for the edges that this loop adds.
    constexpr uint32_t kStep = 1 << 17;
    if (index % kStep == kStep - 1)
      give_pages_back(references_.data(), (first - references_.begin()) * sizeof(Reference));
  }
  if (has_ambiguous_counts_) {
    heap_.note(
        "Some std::shared_ptr and std::weak_ptr cannot be told apart, because their holders have no known type. "
        "A cycle through them shows as lost or still reachable. Debug information (-g) tells most apart.");
  }
}

}  // namespace heapscope::readers::native

#include "analysis/graph/growth_by_owner.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <future>
#include <tuple>

#include "analysis/graph/owner_names.h"
#include "analysis/replay/sampling.h"
#include "support/numbering.h"

namespace heapscope::analysis {
namespace {

// For each block of `before`, the same block in `after`, or kNoNode. Both are sorted by address.
std::vector<NodeId> find_survivors(const MemoryGraph& before, const MemoryGraph& after) {
  std::vector<NodeId> found(before.block_count(), kNoNode);
  NodeId next = 0;
  for (NodeId node = 0; node < before.block_count(); node++) {
    const trace::Block& block = before.block(node);
    while (next < after.block_count() && after.block(next).address < block.address) next++;
    for (NodeId same = next; same < after.block_count() && after.block(same).address == block.address; same++) {
      if (may_be_same(after.block(same), block)) found[node] = same;
    }
  }
  return found;
}

// Only an allocation or a free changes the heap, so only those are counted, and the owners add up to the heap's change.
// A block that merely has another owner than before is no growth: often it is the path that changed, not the holder.
// But an owner that hands on as much as it gains, like a queue, has not grown, so growth follows the blocks that moved.
class GrowthAttribution {
 public:
  GrowthAttribution(const MemoryGraph* before, const MemoryGraph& after)
      : after_(after), names_(after.catalog()), survives_(after.block_count()) {
    if (before != nullptr) survivors_ = find_survivors(*before, after);
    for (const NodeId node : survivors_) {
      if (node != kNoNode) survives_[node] = true;
    }
    for (const trace::Block& block : after.snapshot().blocks) {
      uint8_t& count = blocks_by_origin_[origin_of(block)];
      count += count < 2;
    }
    count_births(before == nullptr);
    if (before != nullptr) count_deaths_and_moves(*before);
    pass_on_growth();
  }

  std::vector<OwnerGrowth> owners() && {
    std::vector<OwnerGrowth> owners = names_.take_owners();
    follow_renamed_owners(owners);
    absl::flat_hash_map<std::pair<uint32_t, trace::StackId>, int64_t> bytes_by_stack;
    absl::flat_hash_map<std::pair<uint32_t, uint32_t>, int64_t> blocks_by_part;
    std::vector<int64_t> guessed_lead(owners.size());
    for (const Account& account : accounts_) {
      guessed_lead[account.owner] += account.guessed_lead;
      owners[account.owner].net_bytes += account.net.bytes;
      owners[account.owner].net_blocks += account.net.blocks;
      // Where most blocks have no stack, as in a sample, those that have one determine their owner's stack.
      if (account.origin.first != 0)
        bytes_by_stack[{account.owner, account.origin.first}] += bytes_stood_for(account.net);
      if (account.part != 0) blocks_by_part[{account.owner, account.part}] += account.net.blocks;
    }
    for (size_t index = 0; index < owners.size(); index++)
      owners[index].is_guess |= owners[index].root && guessed_lead[index] > 0;
    std::vector<int64_t> largest_share(owners.size());
    for (const auto& [key, bytes] : bytes_by_stack) {
      OwnerGrowth& owner = owners[key.first];
      const int64_t share = owner.net_bytes < 0 ? -bytes : bytes;
      if (std::pair(share, key.second) > std::pair(largest_share[key.first], owner.stack))
        std::tie(largest_share[key.first], owner.stack) = std::pair(share, key.second);
    }
    for (const auto& [key, count] : blocks_by_part) {
      OwnerGrowth& owner = owners[key.first];
      owner.net_entries =
          owner.net_blocks < 0 ? std::min(owner.net_entries, count) : std::max(owner.net_entries, count);
    }
    std::erase_if(owners, [](const OwnerGrowth& owner) { return owner.net_bytes == 0 && owner.net_blocks == 0; });
    return owners;
  }

 private:
  using Place = OwnerNames::Place;

  // A block's stack or, without one, its type or size. The stack is preferred because no later snapshot can change it.
  using Origin = std::pair<trace::StackId, uint64_t>;
  static Origin origin_of(const trace::Block& block) {
    return {block.stack, block.stack == 0 ? block.type + (distinguishing_size(block) << 32) : 0};
  }

  struct Change {
    int64_t blocks = 0;
    int64_t bytes = 0;
    void add(const trace::Block& block, int sign) {
      blocks += sign;
      bytes += sign * static_cast<int64_t>(block.size);
    }
  };

  // A small block is less likely to be sampled than a large one, and so stands for more like it.
  int64_t bytes_stood_for(const Change& change) const {
    const uint64_t sample_bytes = after_.catalog().settings.sample_bytes;
    const int64_t size = change.blocks != 0 ? change.bytes / change.blocks : 0;
    if (sample_bytes == 0 || size <= 0) return change.bytes;
    return change.blocks * static_cast<int64_t>(trace::estimate(sample_bytes, size, 0).bytes);
  }
  // An owner's blocks of one origin and one part.
  struct Account {
    uint32_t owner;
    Origin origin;
    uint32_t part;
    Change net;
    int64_t guessed_lead = 0;  // the bytes that were born on paths through a guess, less the others
  };
  struct Move {
    uint32_t from;  // accounts
    uint32_t to;
    Change amount;
  };
  struct Charge {
    uint32_t owner;
    uint32_t part;
    bool operator==(const Charge&) const = default;
  };
  enum Presence : uint8_t { kBefore = 1, kAfter = 2 };

  // The places of the roots, with room for those of the blocks.
  std::vector<Place> root_places(const MemoryGraph& graph) {
    std::vector<Place> places(graph.node_count());
    for (NodeId root = graph.block_count(); root < graph.node_count(); root++)
      places[root] = names_.place_of_root(graph, root);
    return places;
  }

  // Without a type, only a block that is the one of its stack can be told from a container's nodes. A new object is an
  // entry, unless it is the one of its kind.
  bool may_hold(const trace::Block& block, const Place& place, bool survives) const {
    if (survives && block.type != 0) return true;
    if (!survives && (block.type == 0 || names_.is_element(place))) return false;
    return is_unique(block);
  }

  bool is_unique(const trace::Block& block) const {
    const auto found = blocks_by_origin_.find(origin_of(block));
    return found != blocks_by_origin_.end() && found->second == 1;
  }

  Charge charge_of(const Place& place, Verdict verdict, const trace::Block& block) {
    if (verdict <= Verdict::kWeaklyHeld && place.field != OwnerNames::kNone)
      return {names_.owner_of(place), place.part};
    const bool is_below_head = verdict == Verdict::kHeldByCycle || verdict == Verdict::kHeldByLost;
    return {names_.owner_of(verdict), is_below_head ? 0 : OwnerNames::part_by_kind(block)};
  }

  uint32_t account_of(const Charge& charge, const trace::Block& block) {
    const auto [index, is_new] = account_by_key_.insert({charge.owner, origin_of(block), charge.part});
    if (is_new) accounts_.push_back({charge.owner, origin_of(block), charge.part});
    return index;
  }

  void note_presence(uint32_t owner, Presence presence) {
    if (owner >= presence_.size()) presence_.resize(owner + 1);
    presence_[owner] |= presence;
  }

  void count_births(bool is_first) {
    auto judging = std::async([&] { return judge(after_).of; });
    const RootPaths paths(after_);
    verdicts_ = judging.get();
    places_ = root_places(after_);
    const bool has_walked_blocks = !is_first && std::ranges::any_of(after_.snapshot().blocks, trace::is_walked);
    for (NodeId node = 0; has_walked_blocks && node < after_.block_count(); node++)
      holders_.push_back(paths.holder(node));
    for (const NodeId node : paths.order()) {
      Place& place = places_[node] = names_.place_below(places_[paths.holder(node)], after_, paths, node);
      const trace::Block& block = after_.block(node);
      if (is_first ? is_unique(block) : may_hold(block, place, survives_[node]))
        names_.make_holder(place, after_, paths, node);
    }
    for (NodeId node = 0; node < after_.block_count(); node++) {
      const trace::Block& block = after_.block(node);
      const Charge charge = charge_of(places_[node], verdicts_[node], block);
      note_presence(charge.owner, kAfter);
      if (survives_[node]) continue;
      Account& account = accounts_[account_of(charge, block)];
      account.net.add(block, 1);
      account.guessed_lead += (paths.is_guess(node) ? 1 : -1) * static_cast<int64_t>(block.size);
    }
  }

  // Each earlier block has the place where it was, and the one where it is now. A block that was freed is taken to
  // have gone along with its holder first.
  void count_deaths_and_moves(const MemoryGraph& before) {
    auto judging = std::async([&] { return judge(before).of; });
    const RootPaths paths(before);
    const std::vector<Verdict> verdicts = judging.get();
    std::vector<Place> was = root_places(before);
    absl::flat_hash_map<NodeId, Place> went_along;  // freed blocks whose holders moved
    for (const NodeId node : paths.order()) {
      const NodeId holder = paths.holder(node), survivor = survivors_[node];
      Place& place = was[node] = names_.place_below(was[holder], before, paths, node);
      const trace::Block& block = before.block(node);
      const bool moved = survivor != kNoNode && places_[survivor].field != place.field;
      if (!moved && may_hold(block, place, survivor != kNoNode)) names_.make_holder(place, before, paths, node);
      if (survivor != kNoNode || before.is_root(holder)) continue;

      const Place* above = survivors_[holder] != kNoNode ? &places_[survivors_[holder]] : nullptr;
      if (const auto found = went_along.find(holder); found != went_along.end()) above = &found->second;
      if (above == nullptr || above->field == OwnerNames::kNone || above->field == was[holder].field) continue;
      Place now = names_.place_below(*above, before, paths, node);
      if (may_hold(block, now, false)) names_.make_holder(now, before, paths, node);
      went_along[node] = now;
    }
    const std::vector<bool> is_replaced = find_replaced(before, paths, was);
    for (NodeId node = 0; node < before.block_count(); node++) {
      const NodeId survivor = survivors_[node];
      const trace::Block& block = survivor != kNoNode ? after_.block(survivor) : before.block(node);
      const Charge from = charge_of(was[node], verdicts[node], block);
      note_presence(from.owner, kBefore);
      Charge to = from;
      if (survivor != kNoNode) {
        to = charge_of(places_[survivor], verdicts_[survivor], block);
      } else {
        if (const auto found = went_along.find(node); found != went_along.end())
          to = charge_of(found->second, verdicts[node], block);
        accounts_[account_of(to, block)].net.add(block, -1);
      }
      if (to.owner == from.owner) continue;
      if (is_replaced[node]) {
        accounts_[account_of(from, block)].net.add(block, -1);
        accounts_[account_of(to, block)].net.add(block, 1);
      } else {
        count_move(account_of(from, block), account_of(to, block), block);
      }
    }
  }

  // A walked block is known by its address alone, and allocators soon reuse one, even for a node and its value alike.
  // So one that has another owner has moved only if it is part of a sizeable structure that has kept its form. Any
  // other is a new block at a freed block's address.
  std::vector<bool> find_replaced(const MemoryGraph& before, const RootPaths& paths,
                                  const std::vector<Place>& was) const {
    constexpr uint32_t kSizeableStructure = 32;
    std::vector<bool> is_replaced(before.block_count());
    if (holders_.empty()) return is_replaced;
    std::vector<NodeId> top(before.block_count(), kNoNode);
    absl::flat_hash_map<NodeId, uint32_t> sizes;
    for (const NodeId node : paths.order()) {
      const NodeId holder = paths.holder(node), survivor = survivors_[node];
      if (survivor == kNoNode || places_[survivor].field == was[node].field) continue;
      const bool went_along =
          !before.is_root(holder) && top[holder] != kNoNode && survivors_[holder] == holders_[survivor];
      top[node] = went_along ? top[holder] : node;
      sizes[top[node]]++;
    }
    for (NodeId node = 0; node < before.block_count(); node++) {
      // A structure that was lost meanwhile has no path any more, and is the leaks' growth.
      is_replaced[node] = survivors_[node] != kNoNode && is_walked(before.block(node)) &&
                          (top[node] == kNoNode || sizes[top[node]] < kSizeableStructure);
    }
    return is_replaced;
  }

  // Moves there and back cancel out.
  void count_move(uint32_t from, uint32_t to, const trace::Block& block) {
    const auto [index, is_new] = move_by_accounts_.insert({std::min(from, to), std::max(from, to)});
    if (is_new) moves_.push_back({from, to});
    Move& move = moves_[index];
    move.amount.add(block, move.from == from ? 1 : -1);
  }

  void pass_on_growth() {
    // `limit` is negative if more moved from `to` to `from`.
    const auto pass = [](int64_t& from, int64_t& to, int64_t& limit) {
      const int64_t amount = limit > 0 ? std::clamp<int64_t>(from, 0, limit) : -std::clamp<int64_t>(to, 0, -limit);
      from -= amount;
      to += amount;
      limit -= amount;
    };
    constexpr int kLongestChainOfOwners = 8;
    for (int round = 0; round < kLongestChainOfOwners; round++) {
      for (Move& move : moves_) {
        Change &from = accounts_[move.from].net, &to = accounts_[move.to].net;
        pass(from.blocks, to.blocks, move.amount.blocks);
        pass(from.bytes, to.bytes, move.amount.bytes);
      }
    }
  }

  // An owner that is gone and one that is new are the same if their blocks have the same origin. Otherwise a cache that
  // only turns over would seem to grow by its whole size when its root gets another name.
  void follow_renamed_owners(const std::vector<OwnerGrowth>& owners) {
    presence_.resize(owners.size());
    const auto is_only = [&](const Account& account, Presence presence) {
      return presence_[account.owner] == presence && owners[account.owner].root && account.origin != Origin();
    };
    absl::flat_hash_map<Origin, Account*> successors;
    for (Account& account : accounts_) {
      if (!is_only(account, kAfter) || account.net.bytes <= 0) continue;
      Account*& successor = successors[account.origin];
      if (successor == nullptr || account.net.bytes > successor->net.bytes) successor = &account;
    }
    for (Account& account : accounts_) {
      const auto successor = is_only(account, kBefore) ? successors.find(account.origin) : successors.end();
      if (successor == successors.end()) continue;
      successor->second->net.blocks += std::exchange(account.net.blocks, 0);
      successor->second->net.bytes += std::exchange(account.net.bytes, 0);
    }
  }

  const MemoryGraph& after_;
  OwnerNames names_;
  std::vector<NodeId> survivors_;  // by earlier block
  // By later block:
  std::vector<bool> survives_;
  std::vector<Place> places_;
  std::vector<Verdict> verdicts_;
  std::vector<NodeId> holders_;  // empty unless some are walked

  absl::flat_hash_map<Origin, uint8_t> blocks_by_origin_;  // in the later snapshot: one, or more
  std::vector<uint8_t> presence_;                          // by owner
  std::vector<Account> accounts_;
  std::vector<Move> moves_;
  Numbering<std::tuple<uint32_t, Origin, uint32_t>> account_by_key_;
  Numbering<std::pair<uint32_t, uint32_t>> move_by_accounts_;
};

}  // namespace

void sort_by_net_bytes(std::vector<OwnerGrowth>& owners) {
  std::stable_sort(owners.begin(), owners.end(),
                   [](const OwnerGrowth& a, const OwnerGrowth& b) { return a.net_bytes > b.net_bytes; });
}

std::vector<OwnerGrowth> growth_by_owner(const MemoryGraph* before, const MemoryGraph& after) {
  std::vector<OwnerGrowth> owners = GrowthAttribution(before, after).owners();
  sort_by_net_bytes(owners);
  return owners;
}

}  // namespace heapscope::analysis

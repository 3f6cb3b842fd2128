#include "analysis/graph/owner_growth.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <iterator>
#include <tuple>

#include "analysis/graph/root_paths.h"
#include "analysis/graph/verdicts.h"

namespace heapscope::analysis {
namespace {

constexpr uint32_t kNoIndex = UINT32_MAX;

void sort_by_net_bytes(std::vector<OwnerGrowth>& owners) {
  std::stable_sort(owners.begin(), owners.end(),
                   [](const OwnerGrowth& a, const OwnerGrowth& b) { return a.net_bytes > b.net_bytes; });
}

// For each block of `graph`, whether it is also in `other`. Both are sorted by address.
std::vector<bool> survivors(const MemoryGraph& graph, const MemoryGraph& other) {
  std::vector<bool> found(graph.block_count());
  NodeId next = 0;
  for (NodeId node = 0; node < graph.block_count(); node++) {
    const trace::Block& block = graph.block(node);
    while (next < other.block_count() && other.block(next).address < block.address) next++;
    for (NodeId same = next; same < other.block_count() && other.block(same).address == block.address; same++) {
      if (other.block(same).number == block.number) found[node] = true;
    }
  }
  return found;
}

// Follows every block's path from its root in both snapshots, and charges the block to a field of the last *holder*
// on that path. A holder is a root, or an object that is in both snapshots. Holders of one type in one field count as
// one, and so do those along a list or a tree. So a new entry and all that it owns are charged to their container,
// whichever of its nodes they hang from.
class OwnerLedger {
 public:
  OwnerLedger(const MemoryGraph* before, const MemoryGraph& after)
      : catalog_(after.catalog()), blocks_of_stack_(catalog_.stacks.size()) {
    for (const trace::Block& block : after.snapshot().blocks) {
      if (blocks_of_stack_[block.stack] < 2) blocks_of_stack_[block.stack]++;
    }
    charge(after, before, 1);
    if (before != nullptr) charge(*before, &after, -1);
  }

  std::vector<OwnerGrowth> owners() && {
    for (const auto& [key, bytes] : bytes_by_stack_) {
      Account& account = accounts_[key.first];
      const int64_t share = account.growth.net_bytes < 0 ? -bytes : bytes;
      if (std::pair(share, key.second) > std::pair(account.largest_share, account.growth.stack)) {
        account.largest_share = share;
        account.growth.stack = key.second;
      }
    }
    for (const auto& [key, count] : blocks_by_kind_) {
      OwnerGrowth& growth = accounts_[key.first].growth;
      growth.net_entries =
          growth.net_blocks < 0 ? std::min(growth.net_entries, count) : std::max(growth.net_entries, count);
    }
    std::vector<OwnerGrowth> changed;
    for (Account& account : accounts_) {
      if (account.growth.net_bytes != 0 || account.growth.net_blocks != 0) changed.push_back(std::move(account.growth));
    }
    sort_by_net_bytes(changed);
    return changed;
  }

 private:
  // A block's type or, without one, the stack that allocated it.
  using Kind = uint64_t;
  static Kind kind_of(const trace::Block& block) { return block.type != 0 ? block.type : Kind{block.stack + 1} << 32; }

  struct Holder {
    uint32_t field = kNoIndex;  // that it is in; none for a root
    Kind kind = 0;
    std::string name;
  };
  struct HolderField {
    uint32_t holder;
    uint32_t account;
    uint32_t depth;
    bool has_elements;
  };
  struct Account {
    OwnerGrowth growth;
    int64_t largest_share = 0;
  };
  struct Place {
    uint32_t field = kNoIndex;
    uint32_t holder = kNoIndex;  // what the block is to its own edges, if it is a holder
  };

  void charge(const MemoryGraph& graph, const MemoryGraph* other, int sign) {
    const std::vector<bool> survives =
        other != nullptr ? survivors(graph, *other) : std::vector<bool>(graph.block_count());
    const Verdicts verdicts = judge(graph);
    const RootPaths paths(graph);
    std::vector<Place> places(graph.node_count());
    for (NodeId root = graph.block_count(); root < graph.node_count(); root++) {
      places[root].holder = holder_in(kNoIndex, graph.snapshot().root(root).name, [&] { return graph.name(root); });
    }
    for (const NodeId node : paths.order()) {
      const Place& above = places[paths.holder(node)];
      Place& place = places[node];
      place.field = above.holder == kNoIndex ? above.field : field_of(above.holder, graph, paths, node);
      const trace::Block& block = graph.block(node);
      if (graph.has_role(node, trace::TypeRole::kStorage)) continue;
      // Without a type, only a block that is the one of its stack can be told from a container's nodes.
      const bool is_unique = blocks_of_stack_[block.stack] == 1;
      const bool may_hold = other != nullptr ? survives[node] && (block.type != 0 || is_unique) : is_unique;
      settle(place, kind_of(block), may_hold && !graph.edges_of(node).empty());
    }
    for (NodeId node = 0; node < graph.block_count(); node++) {
      const bool has_owner = verdicts.of[node] <= Verdict::kWeaklyHeld && places[node].field != kNoIndex;
      book(has_owner ? fields_[places[node].field].account : account_of_verdict(verdicts.of[node]), graph.block(node),
           sign);
    }
  }

  void settle(Place& place, Kind kind, bool may_hold) {
    for (uint32_t field = place.field; field != kNoIndex; field = holders_[fields_[field].holder].field) {
      const Holder& holder = holders_[fields_[field].holder];
      if (holder.field != kNoIndex && holder.kind == kind) {
        place = {holder.field, may_hold ? fields_[field].holder : kNoIndex};
        return;
      }
    }
    constexpr uint32_t kDeepestHolder = 8;
    const HolderField& field = fields_[place.field];
    if (!may_hold || field.depth >= kDeepestHolder) return;
    place.holder = holder_in(place.field, kind,
                             [&] { return accounts_[field.account].growth.name + (field.has_elements ? "[*]" : ""); });
  }

  template <typename Name>
  uint32_t holder_in(uint32_t field, Kind kind, const Name& name) {
    const auto [entry, is_new] = holder_by_field_.try_emplace(std::pair(field, kind), holders_.size());
    if (is_new) holders_.push_back({field, kind, name()});
    return entry->second;
  }

  // The field of its holder that leads to the block; all elements of a container are one field.
  uint32_t field_of(uint32_t holder, const MemoryGraph& graph, const RootPaths& paths, NodeId node) {
    const trace::Edge& edge = graph.edge(paths.edge_to(node));
    const std::string_view label = trace::before_element(catalog_.text(edge.field), edge.flags);
    const auto [entry, is_new] = field_by_label_.try_emplace(std::pair(holder, label), fields_.size());
    if (!is_new) return entry->second;

    const uint32_t account = account_named(join_fields(holders_[holder].name, label));
    const uint32_t outer = holders_[holder].field;
    fields_.push_back({holder, account, outer == kNoIndex ? 0 : fields_[outer].depth + 1,
                       (edge.flags & trace::kElement) != 0 || graph.has_role(node, trace::TypeRole::kStorage)});
    OwnerGrowth& growth = accounts_[account].growth;
    if (growth.path.empty()) {
      growth.path = paths.links_to(node);
      growth.path.back().field = without_indexes(growth.path.back().field);
      growth.root = graph.snapshot().root(growth.path.front().from_node).kind;
      if (label.empty()) growth.type = graph.type_id(paths.holder(node));
      growth.type_name = catalog_.types[growth.type].name;
      for (const trace::Field& field : graph.type(paths.holder(node)).fields) {
        if (field.name == label) growth.type_name = field.type;
      }
    }
    return entry->second;
  }

  uint32_t account_named(const std::string& name) {
    const auto [entry, is_new] = account_by_name_.try_emplace(name, accounts_.size());
    if (is_new) accounts_.push_back({{.name = name}});
    return entry->second;
  }

  uint32_t account_of_verdict(Verdict verdict) {
    if (verdict == Verdict::kHeldByCycle) verdict = Verdict::kInCycle;
    if (verdict == Verdict::kHeldByLost) verdict = Verdict::kLost;
    const auto [entry, is_new] = account_by_verdict_.try_emplace(verdict, accounts_.size());
    if (is_new) {
      const std::string name(verdict_name(verdict));
      accounts_.push_back({{.path = {Link{.from = name}}, .name = name}});
    }
    return entry->second;
  }

  void book(uint32_t account, const trace::Block& block, int sign) {
    const int64_t bytes = sign * static_cast<int64_t>(block.size);
    accounts_[account].growth.net_bytes += bytes;
    accounts_[account].growth.net_blocks += sign;
    bytes_by_stack_[{account, block.stack}] += bytes;
    blocks_by_kind_[{account, kind_of(block)}] += sign;
  }

  const trace::Catalog& catalog_;
  std::vector<uint8_t> blocks_of_stack_;  // in the later snapshot: none, one, or more
  std::vector<Holder> holders_;
  std::vector<HolderField> fields_;
  std::vector<Account> accounts_;
  absl::flat_hash_map<std::pair<uint32_t, Kind>, uint32_t> holder_by_field_;
  absl::flat_hash_map<std::pair<uint32_t, std::string_view>, uint32_t> field_by_label_;
  absl::flat_hash_map<std::string, uint32_t> account_by_name_;
  absl::flat_hash_map<Verdict, uint32_t> account_by_verdict_;
  absl::flat_hash_map<std::pair<uint32_t, trace::StackId>, int64_t> bytes_by_stack_;
  absl::flat_hash_map<std::pair<uint32_t, Kind>, int64_t> blocks_by_kind_;
};

// For each process, its snapshots that end a generation.
std::vector<std::vector<size_t>> snapshots_by_process(const trace::Reader& reader, std::optional<int> pid,
                                                      bool at_exit_too) {
  std::vector<std::vector<size_t>> found(reader.catalog().processes.size());
  for (size_t index = 0; index < reader.snapshots().size(); index++) {
    const trace::SnapshotInfo& info = reader.snapshots()[index];
    if (info.cause == trace::SnapshotCause::kPeak || (info.cause == trace::SnapshotCause::kExit && !at_exit_too))
      continue;
    if (!pid || reader.catalog().processes[info.process].pid == *pid) found[info.process].push_back(index);
  }
  return found;
}

void keep_those_that_grew_again(std::vector<SteadyOwner>& steady, const std::vector<OwnerGrowth>& owners) {
  absl::flat_hash_map<std::string_view, const OwnerGrowth*> grew;
  for (const OwnerGrowth& owner : owners) {
    if (owner.net_bytes > 0) grew[owner.name] = &owner;
  }
  std::erase_if(steady, [&](const SteadyOwner& owner) { return !grew.contains(owner.growth.name); });
  for (SteadyOwner& owner : steady) {
    const OwnerGrowth& more = *grew[owner.growth.name];
    owner.growth.net_bytes += more.net_bytes;
    owner.growth.net_blocks += more.net_blocks;
    owner.growth.net_entries += more.net_entries;
    owner.generations++;
  }
}

}  // namespace

std::vector<OwnerGrowth> growth_by_owner(const MemoryGraph* before, const MemoryGraph& after) {
  return OwnerLedger(before, after).owners();
}

std::vector<SnapshotGrowth> growth_between_snapshots(const trace::Reader& reader, std::optional<int> pid) {
  std::vector<SnapshotGrowth> found;
  for (const std::vector<size_t>& snapshots : snapshots_by_process(reader, pid, true)) {
    if (snapshots.empty()) continue;
    const trace::SnapshotInfo& first = reader.snapshots()[snapshots.front()];
    const std::deque<trace::Process>& processes = reader.catalog().processes;
    if (first.cause == trace::SnapshotCause::kExit && processes[first.process].pid != pid.value_or(processes[0].pid))
      continue;
    std::optional<MemoryGraph> before;
    std::optional<size_t> before_index;
    for (const size_t index : snapshots) {
      MemoryGraph after(reader.catalog(), reader.load_snapshot(index));
      found.push_back({before_index, index, growth_by_owner(before ? &*before : nullptr, after)});
      before = std::move(after);
      before_index = index;
    }
  }
  std::sort(found.begin(), found.end(),
            [](const SnapshotGrowth& a, const SnapshotGrowth& b) { return a.after < b.after; });
  return found;
}

std::vector<GenerationOwners> owners_by_generation(const trace::Reader& reader,
                                                   const std::vector<Generation>& generations, std::optional<int> pid) {
  // Marks with no event between them have the same index, and only their times tell them apart.
  const auto ended_by = [&](size_t snapshot) {
    const trace::SnapshotInfo& info = reader.snapshots()[snapshot];
    size_t found = generations.size() - 1;
    if (info.cause == trace::SnapshotCause::kExit) return found;
    const auto ends_earlier = [&](const Generation& one) { return one.to.event_index < info.event_index; };
    for (size_t index =
             std::partition_point(generations.begin(), generations.end(), ends_earlier) - generations.begin();
         index + 1 < generations.size() && generations[index].to.event_index == info.event_index; index++) {
      const Generation& generation = generations[index];
      if (found == generations.size() - 1 || (generation.name == info.name && generation.to.time <= info.time))
        found = index;
    }
    return found;
  };
  std::vector<GenerationOwners> found(generations.size());
  for (SnapshotGrowth& growth : growth_between_snapshots(reader, pid)) {
    const size_t index = ended_by(growth.after);
    GenerationOwners& generation = found[index];
    generation.known = true;
    if (const size_t first = growth.before ? ended_by(*growth.before) + 1 : 0; first < index) generation.since = first;
    std::move(growth.owners.begin(), growth.owners.end(), std::back_inserter(generation.owners));
    sort_by_net_bytes(generation.owners);
  }
  return found;
}

std::vector<SteadyOwner> steady_owners(const trace::Reader& reader, std::optional<int> pid) {
  constexpr size_t kMostGenerations = 8;
  std::vector<SteadyOwner> found;
  for (const std::vector<size_t>& snapshots : snapshots_by_process(reader, pid, false)) {
    if (snapshots.size() < 2) continue;
    std::vector<SteadyOwner> steady;
    MemoryGraph after(reader.catalog(), reader.load_snapshot(snapshots.back()));
    for (size_t back = 1; back < snapshots.size() && back <= kMostGenerations && (back == 1 || !steady.empty());
         back++) {
      MemoryGraph before(reader.catalog(), reader.load_snapshot(snapshots[snapshots.size() - 1 - back]));
      std::vector<OwnerGrowth> owners = growth_by_owner(&before, after);
      if (back > 1) {
        keep_those_that_grew_again(steady, owners);
      } else {
        for (OwnerGrowth& owner : owners) {
          if (owner.net_bytes > 0) steady.push_back({std::move(owner), after.snapshot().info.process, 1});
        }
      }
      after = std::move(before);
    }
    found.insert(found.end(), steady.begin(), steady.end());
  }
  std::stable_sort(found.begin(), found.end(),
                   [](const SteadyOwner& a, const SteadyOwner& b) { return a.growth.net_bytes > b.growth.net_bytes; });
  return found;
}

}  // namespace heapscope::analysis

#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "analysis/graph/growth_by_owner.h"
#include "analysis/graph/root_paths.h"
#include "analysis/graph/verdicts.h"
#include "support/numbering.h"

namespace heapscope::analysis {

// Names the owner of each block, by following the block's path from its root: the owner is a field of the last *holder*
// on that path. A holder is a root, or an object that stays while entries come and go. Holders of one type in one field
// count as one, and so do those along a list or a tree. So an entry and all that it owns belong to their container,
// whichever of its nodes they hang from. The names hold for any number of snapshots of one process.
class OwnerNames {
 public:
  static constexpr uint32_t kNone = UINT32_MAX;

  // Where a block lies among the owners.
  struct Place {
    uint32_t field = kNone;   // none for a root, and for a block that has no path
    uint32_t holder = kNone;  // what the block is to its own edges, if it is a holder
    // An entry often has several blocks: a node, a key, a value. Blocks with the same part in their entries have the
    // same `part`, so that the number of one part is a number of entries. It is 0 for a block deeper in an entry.
    uint32_t part = 0;
    uint32_t entry_part = 0;       // of the element or object that the block lies in, itself included
    trace::TypeId entry_type = 0;  // of that object; others of its type below it are further entries, as in a list
  };

  explicit OwnerNames(const trace::Catalog& catalog) : catalog_(catalog), part_by_field_(catalog.strings.size()) {}

  Place place_of_root(const MemoryGraph& graph, NodeId root);

  // The place of a block whose holder on its path has the place `above`. It is no holder yet.
  Place place_below(const Place& above, const MemoryGraph& graph, const RootPaths& paths, NodeId node);
  void make_holder(Place& place, const MemoryGraph& graph, const RootPaths& paths, NodeId node);
  bool is_element(const Place& place) const { return fields_[place.field].has_elements; }

  // Owners are numbered from 0. Blocks that no root holds have their verdict for an owner.
  uint32_t owner_of(const Place& place) const { return fields_[place.field].owner; }
  uint32_t owner_of(Verdict verdict);
  static uint32_t part_by_kind(const trace::Block& block);

  std::vector<OwnerGrowth> take_owners() { return std::move(owners_); }  // with their names and paths, and no amounts

 private:
  // A block's type or, without one, the stack that allocated it or, without that, its size.
  using Kind = uint64_t;
  static Kind kind_of(const trace::Block& block) {
    return block.type != 0 ? block.type
                           : (Kind{block.stack + 1} << 32) + static_cast<uint32_t>(distinguishing_size(block));
  }

  struct Holder {
    Place place;
    Kind kind = 0;
    std::string name;
  };
  struct HolderField {
    uint32_t holder;
    uint32_t owner;
    uint32_t depth;
    bool has_elements;
  };

  const Holder* holder_of_same_kind(uint32_t field, Kind kind) const;
  uint32_t field_of(uint32_t holder, const MemoryGraph& graph, const RootPaths& paths, NodeId node);
  uint32_t part_by_field(trace::StringId field);

  const trace::Catalog& catalog_;
  std::vector<Holder> holders_;
  std::vector<HolderField> fields_;
  std::vector<OwnerGrowth> owners_;
  std::vector<uint32_t> part_by_field_;  // by string; 0 while it is not known
  Numbering<std::pair<uint32_t, Kind>> holder_by_field_;
  Numbering<std::pair<uint32_t, std::string_view>> field_by_label_;
  absl::flat_hash_map<std::string, uint32_t> owner_by_name_;
  absl::flat_hash_map<Verdict, uint32_t> owner_by_verdict_;
};

}  // namespace heapscope::analysis

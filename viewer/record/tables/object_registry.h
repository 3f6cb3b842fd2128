#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <cstdint>
#include <set>
#include <string_view>
#include <tuple>
#include <vector>

#include "protocol/events.h"
#include "snapshot/stopped_process.h"
#include "trace/model/catalog.h"

namespace heapscope::record {

// What the hooks of runtimes and of heapscope.h have said about one process's objects. A forked child starts with a
// copy.
class ObjectRegistry {
 public:
  void name_type(const protocol::TypeName& event, std::string_view name, trace::Catalog& catalog);
  void add_fact(const protocol::Fact& event);

  // The index of the tag for such an object, at this offset in its block; 0 if there are too many.
  uint32_t tag_for(protocol::Runtime runtime, uint64_t handle, uint32_t offset) {
    uint32_t& recent = recent_tag(handle);
    const snapshot::ObjectTag& known = tags_[recent];
    const bool fits = recent != 0 && known.handle == handle && known.offset == offset && known.runtime == runtime;
    return fits ? recent : recent = find_tag(runtime, handle, offset);
  }
  const snapshot::ObjectTag& tag(uint32_t index) const { return tags_[index]; }

  // For objects counted through heapscope.h. Returns the count before the change.
  int64_t count(uint64_t block_address, uint64_t owner, int32_t change);
  void forget(uint64_t block_address) { hooked_.erase(block_address); }

  void describe(snapshot::StoppedProcess& process) const;

 private:
  using Handle = std::pair<protocol::Runtime, uint64_t>;

  struct Counted {
    int64_t count = 1;
    absl::flat_hash_map<uint64_t, uint32_t> retains_by_owner;
  };

  uint32_t& recent_tag(uint64_t handle) { return recent_tags_[(handle >> 3) % recent_tags_.size()]; }
  uint32_t find_tag(protocol::Runtime runtime, uint64_t handle, uint32_t offset);

  std::array<uint32_t, 251> recent_tags_ = {};
  absl::flat_hash_map<Handle, trace::TypeId> types_;
  std::vector<snapshot::ObjectTag> tags_ = {{}};
  absl::flat_hash_map<std::tuple<Handle, uint32_t, trace::TypeId>, uint32_t> tag_indexes_;
  std::set<snapshot::Fact> facts_;
  absl::flat_hash_map<uint64_t, Counted> hooked_;
};

}  // namespace heapscope::record

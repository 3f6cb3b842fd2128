#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <vector>

namespace heapscope::trace {

// A checkpoint merges ended threads and processes, and closes the gaps in their tables. The recorder knows nothing of
// that, so the chunks after the checkpoint still have its ids. This translates them. By default it changes nothing.
class IdTranslation {
 public:
  static constexpr uint32_t kMerged = UINT32_MAX;

  IdTranslation() = default;

  // `recorded` has the recorder's id of each entry of the table, or kMerged. Ids from `next_recorded` on follow those.
  IdTranslation(std::vector<uint32_t> recorded, uint32_t next_recorded)
      : recorded_(std::move(recorded)), next_recorded_(next_recorded) {
    for (uint32_t id = 0; id < recorded_.size(); ++id) ids_.emplace(recorded_[id], id);
  }

  // kMerged for one that has no entry of its own any more.
  uint32_t id_of(uint32_t recorded) const {
    if (recorded >= next_recorded_ && recorded != kMerged) return recorded - next_recorded_ + recorded_.size();
    const auto found = ids_.find(recorded);
    return found != ids_.end() && recorded != kMerged ? found->second : kMerged;
  }

  uint32_t recorded_id(uint32_t id) const {
    return id < recorded_.size() ? recorded_[id] : id - recorded_.size() + next_recorded_;
  }

 private:
  std::vector<uint32_t> recorded_;
  uint32_t next_recorded_ = 0;
  absl::flat_hash_map<uint32_t, uint32_t> ids_;
};

struct Renumbering {
  IdTranslation processes;
  IdTranslation threads;
};

}  // namespace heapscope::trace

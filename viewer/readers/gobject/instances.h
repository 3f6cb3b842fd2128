#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <vector>

#include "readers/gobject/types.h"

namespace heapscope::readers::gobject {

struct Instance {
  NodeId node = trace::kNoNode;
  uint64_t address = 0;
  const InstanceType* type = nullptr;
};

// The instances of one stopped process.
class Instances {
 public:
  void add(const Instance& instance) {
    index_[instance.address] = all_.size();
    all_.push_back(instance);
  }

  const std::vector<Instance>& all() const { return all_; }

  const Instance* at(uint64_t address) const {
    const auto found = index_.find(address);
    return found != index_.end() ? &all_[found->second] : nullptr;
  }

  // The strength of a pointer that `destroy` will be called for when its holder lets go of it.
  trace::Strength strength(const Glib& glib, uint64_t value, uint64_t destroy) const {
    const Instance* target = glib.is_object_unref(destroy) ? at(value) : nullptr;
    return target != nullptr && target->type->is_object ? trace::Strength::kStrong : trace::Strength::kRaw;
  }

 private:
  std::vector<Instance> all_;
  absl::flat_hash_map<uint64_t, size_t> index_;
};

}  // namespace heapscope::readers::gobject

#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <utility>
#include <vector>

namespace heapscope {

// Gives each new key the next index, from 0 on.
template <typename Key>
class Numbering {
 public:
  // The key's index, and whether this call gave it out.
  std::pair<uint32_t, bool> insert(const Key& key) {
    const auto [entry, is_new] = indexes_.try_emplace(key, keys_.size());
    if (is_new) keys_.push_back(key);
    return {entry->second, is_new};
  }
  uint32_t add(const Key& key) { return insert(key).first; }

  bool contains(const Key& key) const { return indexes_.contains(key); }
  size_t size() const { return keys_.size(); }
  const std::vector<Key>& keys() const { return keys_; }  // by index

 private:
  absl::flat_hash_map<Key, uint32_t> indexes_;
  std::vector<Key> keys_;
};

}  // namespace heapscope

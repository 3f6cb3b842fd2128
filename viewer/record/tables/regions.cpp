#include "record/tables/regions.h"

namespace heapscope::record {

void Regions::add(const snapshot::Region& region) {
  if (region.begin >= region.end) return;
  remove(region.begin, region.end);
  by_end_[region.end] = region;
}

void Regions::remove(uint64_t begin, uint64_t end) {
  if (begin >= end) return;
  for (auto entry = by_end_.upper_bound(begin); entry != by_end_.end() && entry->second.begin < end;) {
    snapshot::Region& region = entry->second;
    if (region.begin < begin) by_end_[begin] = {region.begin, begin, region.owner, region.stack};
    if (region.end > end) {
      region.begin = end;
      return;
    }
    entry = by_end_.erase(entry);
  }
}

std::vector<snapshot::Region> Regions::by_address() const {
  std::vector<snapshot::Region> regions;
  regions.reserve(by_end_.size());
  for (const auto& [end, region] : by_end_) regions.push_back(region);
  return regions;
}

}  // namespace heapscope::record

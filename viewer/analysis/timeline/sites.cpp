#include "analysis/timeline/sites.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <numeric>
#include <tuple>
#include <utility>

#include "support/numbering.h"

namespace heapscope::analysis {
namespace {

void merge_light_categories(std::vector<Site>& sites, size_t limit) {
  absl::flat_hash_map<uint64_t, double> weights;
  for (const Site& site : sites) weights[site.category] += site.weight;
  if (weights.size() <= limit) return;
  std::vector<std::pair<double, uint64_t>> ranked;
  ranked.reserve(weights.size());
  for (const auto& [category, weight] : weights) ranked.emplace_back(-weight, category);
  std::nth_element(ranked.begin(), ranked.begin() + limit, ranked.end());
  for (size_t rank = limit; rank < ranked.size(); ++rank) weights.erase(ranked[rank].second);
  for (Site& site : sites) {
    if (weights.contains(site.category)) continue;
    site = {.lane = site.lane, .category = kMergedCategory, .merged = true, .weight = site.weight};
  }
}

// The weight at which the sites above it, and the merged ones that those below can form, are at most `limit`.
double least_site_weight(const std::vector<Site>& sites, size_t limit) {
  std::vector<double> weights;
  weights.reserve(sites.size());
  for (const Site& site : sites) weights.push_back(site.weight);
  std::partial_sort(weights.begin(), weights.begin() + limit, weights.end(), std::greater());
  double rest = std::accumulate(weights.begin(), weights.end(), 0.0);
  size_t kept = 0;
  for (; kept + 1 < limit && weights[kept] * (limit - kept) >= rest; ++kept) rest -= weights[kept];
  return rest / (limit - kept);
}

// Light sites climb towards the root of the stack tree. Those of one lane, category and responsible call join where
// they meet, and stop as soon as they are heavy enough together.
class SiteClimb {
 public:
  SiteClimb(const trace::Catalog& catalog, const std::vector<Site>& sites, double least_weight)
      : stacks_(catalog.stacks),
        sites_(sites),
        least_weight_(least_weight),
        first_at_(stacks_.size(), kMergedId),
        climbers_(sites.size()),
        new_index_(sites.size(), kMergedId) {}

  std::pair<std::vector<Site>, std::vector<uint32_t>> run() {
    Numbering<std::tuple<uint32_t, uint64_t, const Call*>> groups;
    for (uint32_t index = 0; index < sites_.size(); ++index) {
      const Site& site = sites_[index];
      if (site.weight >= least_weight_ && !site.merged) {
        new_index_[index] = kept_.size();
        kept_.push_back(site);
        continue;
      }
      const uint32_t group = groups.add({site.lane, site.category, site.responsible});
      climbers_[index] = {site.weight, group, std::exchange(first_at_[site.stack], index)};
    }
    leader_of_group_.assign(groups.size(), kMergedId);
    for (auto stack = static_cast<trace::StackId>(stacks_.size()); stack-- > 0;) visit(stack);
    for (auto join = joins_.rbegin(); join != joins_.rend(); ++join) new_index_[join->first] = new_index_[join->second];
    return {std::move(kept_), std::move(new_index_)};
  }

 private:
  struct Climber {
    double weight = 0;
    uint32_t group = 0;
    uint32_t next = kMergedId;  // at the same stack
  };

  void visit(trace::StackId stack) {
    leaders_.clear();
    for (uint32_t index = first_at_[stack]; index != kMergedId; index = climbers_[index].next) {
      uint32_t& leader = leader_of_group_[climbers_[index].group];
      if (leader == kMergedId) {
        leaders_.push_back(leader = index);
      } else {
        climbers_[leader].weight += climbers_[index].weight;
        joins_.emplace_back(index, leader);
      }
    }
    for (const uint32_t index : leaders_) {
      Climber& climber = climbers_[index];
      leader_of_group_[climber.group] = kMergedId;
      if (stack != 0 && climber.weight < least_weight_) {
        climber.next = std::exchange(first_at_[stacks_[stack].caller], index);
        continue;
      }
      new_index_[index] = kept_.size();
      Site& site = kept_.emplace_back(sites_[index]);
      if (climber.weight == site.weight) continue;  // it met no other, so it may as well keep its stack
      site.stack = stack;
      site.merged = true;
      site.weight = climber.weight;
    }
  }

  const std::vector<trace::StackNode>& stacks_;
  const std::vector<Site>& sites_;
  double least_weight_;
  std::vector<uint32_t> first_at_;  // by stack
  std::vector<Climber> climbers_;   // by site
  std::vector<uint32_t> leader_of_group_;
  std::vector<uint32_t> leaders_;
  std::vector<std::pair<uint32_t, uint32_t>> joins_;  // a site, and the one that it joined
  std::vector<Site> kept_;
  std::vector<uint32_t> new_index_;
};

}  // namespace

std::vector<uint32_t> merge_sites(const trace::Catalog& catalog, std::vector<Site>& sites, size_t limit) {
  std::vector<uint32_t> new_index(sites.size());
  if (sites.size() <= limit) {
    std::iota(new_index.begin(), new_index.end(), 0);
    return new_index;
  }
  merge_light_categories(sites, limit / 4);
  std::tie(sites, new_index) = SiteClimb(catalog, sites, least_site_weight(sites, limit)).run();
  return new_index;
}

}  // namespace heapscope::analysis

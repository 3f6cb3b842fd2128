#include "readers/objc/objfw_tables.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <bit>

#include "readers/common/layout_check.h"
#include "readers/common/reader.h"
#include "snapshot/address_space.h"
#include "snapshot/roots.h"

namespace heapscope::readers::objc {
namespace {

using trace::kNoNode;
using trace::Strength;

class ObjfwTables {
 public:
  ObjfwTables(Heap& heap, Classes& classes, const LoadedModule& runtime)
      : heap_(heap), classes_(classes), runtime_(runtime) {}

  absl::flat_hash_set<uint64_t> read() && {
    std::vector<NodeId> pools;
    for (NodeId node = 0; node < heap_.blocks().size(); node++) {
      const trace::Block& block = heap_.blocks()[node];
      if (!is_runtimes(node)) continue;
      if (allocator_of(node) == "_objc_rootAutorelease") {
        pools.push_back(node);
      } else if (block.size == kBucketSize) {
        read_bucket(block.address);
      }
    }
    const PoolCounts counts = count_pools(pools);
    for (const NodeId pool : pools) read_pool(pool, counts.at(heap_.blocks()[pool].address));
    for (const LayoutCheck* check : {&weak_records_, &associations_, &pools_}) check->report(heap_);
    return std::move(weak_captures_);
  }

 private:
  using PoolCounts = absl::flat_hash_map<uint64_t, std::optional<uint64_t>>;  // by the address of the array

  static constexpr uint64_t kBucketSize = 24;  // {key, value, hash}

  std::string_view allocator_of(NodeId node) const {
    return function_of(heap_.catalog(), heap_.catalog().stacks[heap_.blocks()[node].stack].frame);
  }

  bool is_runtimes(NodeId node) const {
    return node != kNoNode && allocating_module(heap_.catalog(), heap_.blocks()[node]) == runtime_.id;
  }

  // Both tables have the object as their key, and are told apart by the size of the value.
  void read_bucket(uint64_t bucket) {
    constexpr uint64_t kWeakRecordSize = 16;
    const uint64_t object = word_at(heap_, bucket);
    const NodeId key = heap_.block_at(object), value = block_starting_at(heap_, word_at(heap_, bucket + kWordSize));
    if (key == kNoNode || heap_.tag(key).runtime == Runtime::kNone || !is_runtimes(value)) return;
    const trace::Block& record = heap_.blocks()[value];
    if (record.size == kWeakRecordSize) {
      weak_records_.count(read_weak_record(bucket, key, record.address));
    } else {
      associations_.count(read_associations(bucket, key, record));
    }
  }

  // {slots, count}. This and the next return whether the record has that layout.
  bool read_weak_record(uint64_t bucket, NodeId object, uint64_t record) {
    const uint64_t slots = word_at(heap_, record), count = half_word_at(heap_, record + kWordSize);
    if (!is_runtimes(block_starting_at(heap_, slots, count * kWordSize))) return false;
    for (uint64_t index = 0; index < count; index++) {
      if (heap_.block_at(word_at(heap_, word_at(heap_, slots + index * kWordSize))) != object) return false;
    }
    heap_.explain(bucket, kWordSize);
    heap_.explain(slots, heap_.blocks()[heap_.block_at(slots)].size);
    for (uint64_t index = 0; index < count; index++) {
      const uint64_t slot = word_at(heap_, slots + index * kWordSize);
      const NodeId holder = heap_.block_at(slot);
      if (holder != kNoNode && heap_.tag(holder).runtime == Runtime::kBlocks) {
        heap_.explain(slot, kWordSize);
        weak_captures_.insert(slot);
      } else {
        add_weak_slot(heap_, slot, object);
      }
    }
    if (const trace::Counts* known = heap_.counts(object)) {
      trace::Counts counts = *known;
      counts.weak = count;
      heap_.set_counts(counts);
    }
    return true;
  }

  // {two functions, 32-bit count, 32-bit size, buckets}, with a third number before the buckets from ObjFW 1.5.6 on.
  // Its values are {object, policy}. Policy 0 assigns.
  bool read_associations(uint64_t bucket, NodeId owner, const trace::Block& table) {
    const uint64_t size = half_word_at(heap_, table.address + 20);
    const uint64_t buckets = word_at(heap_, table.address + table.size - kWordSize);
    const NodeId array = block_starting_at(heap_, buckets);
    if (!std::has_single_bit(size) || !is_runtimes(array) || heap_.blocks()[array].size != size * kWordSize)
      return false;
    heap_.explain(bucket, kWordSize);
    for (uint64_t index = 0; index < size; index++) {
      const uint64_t association = word_at(heap_, word_at(heap_, buckets + index * kWordSize) + kWordSize);
      if (!is_runtimes(block_starting_at(heap_, association))) continue;
      const uint64_t value = word_at(heap_, association);
      heap_.add_edge(owner, association, heap_.block_at(value), heap_.catalog().intern("(associated object)"),
                     half_word_at(heap_, association + kWordSize) != 0 ? classes_.owning(value) : Strength::kUnowned);
    }
    return true;
  }

  // A thread's pools share one array. Its thread-local variables are the array, its capacity and its count, in an order
  // that the compiler chose; where that leaves doubt, the larger count is taken.
  PoolCounts count_pools(std::span<const NodeId> pools) {
    PoolCounts counts;
    for (const NodeId pool : pools) counts.try_emplace(heap_.blocks()[pool].address);
    for (const StoppedThread& thread : heap_.process().threads) {
      const Range storage = snapshot::static_storage_of(heap_.process(), thread);
      for (uint64_t slot = storage.begin; slot < storage.end; slot += kWordSize) {
        const auto found = counts.find(word_at(heap_, slot));
        if (found == counts.end() || found->second) continue;
        auto& [pool, count] = *found;
        const uint64_t capacity = heap_.blocks()[heap_.block_at(pool)].size / kWordSize;
        for (const auto& [one, other] : {std::pair(-2, -1), std::pair(-1, 1), std::pair(1, 2)}) {
          const uint64_t a = word_at(heap_, slot + one * kWordSize), b = word_at(heap_, slot + other * kWordSize);
          if (std::max(a, b) == capacity) count = std::max(count.value_or(0), std::min(a, b));
        }
      }
    }
    return counts;
  }

  void read_pool(NodeId node, std::optional<uint64_t> count) {
    const trace::Block& pool = heap_.blocks()[node];
    if (!heap_.claim(node)) return;
    heap_.set_type(node, heap_.catalog().intern_type(kLanguage, "autorelease pool"));
    if (!pools_.count(count.has_value())) return;
    for (uint64_t index = 0; index < *count; index++) {
      const uint64_t slot = pool.address + index * kWordSize;
      // While a pool drains, its first entries have been released already, so no entry is taken to explain a count.
      heap_.add_edge(node, slot, heap_.block_at(word_at(heap_, slot)), elements_[index], Strength::kRaw);
    }
    heap_.explain(pool.address, pool.size);
    heap_.add_spare(node, pool.size - *count * kWordSize);
  }

  Heap& heap_;
  Classes& classes_;
  const LoadedModule& runtime_;
  LayoutCheck weak_records_{"ObjFW's weak references", "an object that has one counts as reachable"};
  LayoutCheck associations_{"ObjFW's associations", "an object that has one counts as reachable"};
  LayoutCheck pools_{"ObjFW's autorelease pools", "an object that was once in one may count as reachable"};
  ElementNames elements_{heap_.catalog()};
  absl::flat_hash_set<uint64_t> weak_captures_;
};

}  // namespace

absl::flat_hash_set<uint64_t> read_objfw_tables(Heap& heap, Classes& classes, const LoadedModule& runtime) {
  return ObjfwTables(heap, classes, runtime).read();
}

}  // namespace heapscope::readers::objc

#include "record/events/heap_tracker.h"

#include <algorithm>

namespace heapscope::record {

using protocol::EventTag;

HeapTracker::HeapTracker(Recording& recording) : recording_(recording), blocks_(std::make_shared<TrackedBlocks>()) {}

std::unique_ptr<HeapTracker> HeapTracker::fork(uint32_t sequence) const {
  auto child = std::make_unique<HeapTracker>(*this);
  child->blocks_ = std::make_shared<TrackedBlocks>(blocks_, sequence);
  child->rings_.clear();
  child->hints_.expected_freed.clear();
  child->is_forked_ = true;
  child->has_allocated_ = false;
  return child;
}

void HeapTracker::begin(trace::ThreadId first_thread, uint32_t first_sequence) {
  first_thread_ = first_thread;
  first_own_block_ = recording_.writer.next_block();
  if (is_forked_ && !blocks_->set_fork_sequence(first_sequence)) admit_unknown_blocks();
}

void HeapTracker::set_thread(uint32_t ring, trace::ThreadId thread) {
  if (ring >= rings_.size()) rings_.resize(ring + 1, {first_thread_});
  rings_[ring].thread = thread;
  rings_[ring].is_ignoring = false;
}

inline HeapTracker::RingState& HeapTracker::ring_of(const RingEvent& event) {
  if (event.ring >= rings_.size()) [[unlikely]]
    set_thread(event.ring, first_thread_);
  return rings_[event.ring];
}

[[gnu::always_inline]] inline void HeapTracker::record_free(const TrackedBlock& block, trace::ThreadId thread) {
  if (!block) return;
  const uint64_t size = recording_.size_of(block);
  if (!is_inherited(block)) recording_.writer.free(thread, block.number(), size);
  if (block.tag() != 0 && objects_.tag(block.tag()).runtime == snapshot::Runtime::kHooks)
    objects_.forget(block.address());
}

[[gnu::always_inline]] inline void HeapTracker::allocate(const RingEvent& event, const RingState& ring) {
  const trace::ThreadId thread = ring.thread;
  const auto [extent, request] = event.as<protocol::Allocate>();
  const uint64_t size = protocol::size_of_request(request);
  if ((extent & protocol::kAddressMask) == 0 || size > protocol::kAddressMask) [[unlikely]]
    return;
  recording_.note_function(event.stack, protocol::function_of_request(request));
  blocks_->add(recording_.allocate(thread, event.stack, extent, size), event.sequence,
               [&](const TrackedBlock& displaced) { record_free(displaced, thread); });
  if (ring.is_ignoring) [[unlikely]]
    ignore(extent & protocol::kAddressMask);
  has_allocated_ = true;
}

[[gnu::always_inline]] inline void HeapTracker::count(const RingEvent& event, trace::ThreadId thread) {
  const auto [address, change, before] = event.as<protocol::Count>();
  const TrackedBlock* block = (address & protocol::kWithinBlock) == 0 ? blocks_->find_own(address)
                                                                      : block_around(address & protocol::kAddressMask);
  if (block == nullptr || is_inherited(*block)) return;
  recording_.writer.count(thread, event.stack, block->number(), static_cast<int32_t>(change), before);
}

size_t HeapTracker::apply(std::span<const RingEvent> events) {
  if (events.empty()) return 0;
  if (recording_.has_many_stacks()) {
    for (const RingEvent& event : events) recording_.prefetch_function(event.stack);
  }
  uint32_t ring_index = events[0].ring;
  RingState* state = &ring_of(events[0]);
  for (const RingEvent& event : events) {
    if (event.ring != ring_index) state = &ring_of(event);
    ring_index = event.ring;
    RingState& ring = *state;
    if (event.kind == EventTag::kAllocate) {
      allocate(event, ring);
    } else if (event.kind == EventTag::kFree) {
      const TrackedBlock block = blocks_->remove(event.as<protocol::Free>().address, event.sequence);
      if (!pool_blocks_.empty() && block) [[unlikely]] {
        free_pool_blocks(block.address(), block.address() + recording_.size_of(block), ring.thread);
      }
      record_free(block, ring.thread);
    } else if (event.kind == EventTag::kReallocBegin) {
      ring.resized_address = event.as<protocol::ReallocBegin>().address;
      ring.resized = blocks_->remove(ring.resized_address, event.sequence);
    } else if (event.kind == EventTag::kRealloc) {
      record_free(std::exchange(ring.resized, {}), ring.thread);
      allocate(event, ring);
    } else if (event.kind == EventTag::kCount) {
      count(event, ring.thread);
    } else if (!apply_rare(event, ring)) {
      return &event - events.data();
    }
  }
  return events.size();
}

bool HeapTracker::apply_rare(const RingEvent& event, RingState& ring) {
  switch (event.kind) {
    case EventTag::kReallocFailed:
      blocks_->restore(ring.resized_address, std::exchange(ring.resized, {}), event.sequence);
      return true;
    case EventTag::kReallocToNothing:
      record_free(std::exchange(ring.resized, {}), ring.thread);
      return true;
    case EventTag::kPoolAllocate: {
      const auto [address, size] = event.as<protocol::PoolAllocate>();
      if (address == 0 || address > protocol::kAddressMask || size > protocol::kAddressMask) return true;
      // A pool that is reset hands out its memory again without freeing anything.
      free_pool_blocks(address, address + std::max<uint64_t>(size, 1), ring.thread);
      pool_blocks_[address] = recording_.allocate_in_pool(ring.thread, event.stack, address, size);
      if (ring.is_ignoring) ignore(address);
      has_allocated_ = true;
      return true;
    }
    case EventTag::kPoolFree: {
      const auto taken = pool_blocks_.extract(event.as<protocol::PoolFree>().address);
      if (taken) record_free(taken.mapped(), ring.thread);
      return true;
    }
    case EventTag::kMap: {
      const auto [address, size, owner] = event.as<protocol::Map>();
      const bool is_programs = owner == protocol::RegionOwner::kProgram;
      regions_.add({address, address + size,
                    is_programs ? snapshot::RegionOwner::kProgram : snapshot::RegionOwner::kAllocator, event.stack});
      return true;
    }
    case EventTag::kUnmap: {
      const auto [address, size] = event.as<protocol::Unmap>();
      regions_.remove(address, address + size);
      free_pool_blocks(address, address + size, ring.thread);
      return true;
    }
    case EventTag::kTypeName:
      objects_.name_type(event.as<protocol::TypeName>(), event.text<protocol::TypeName>(), recording_.catalog);
      return true;
    case EventTag::kObject:
      name_object(event.as<protocol::Object>());
      return true;
    case EventTag::kDeclaredCount:
      count_declared(event, ring.thread);
      return true;
    case EventTag::kFact:
      objects_.add_fact(event.as<protocol::Fact>());
      return true;
    case EventTag::kExpectFreed:
      hints_.expected_freed[event.as<protocol::ExpectFreed>().object] = {recording_.writer.next_block(), event.stack,
                                                                         recording_.now()};
      return true;
    case EventTag::kLsanCall:
      if (!recording_.catalog.settings.disregards_lsan) apply_lsan_call(event.as<protocol::LsanCall>(), ring);
      return true;
    default:
      return false;
  }
}

[[gnu::noinline]] void HeapTracker::ignore(uint64_t object) { hints_.ignored[object] = recording_.writer.next_block(); }

void HeapTracker::apply_lsan_call(const protocol::LsanCall& call, RingState& ring) {
  using protocol::LsanFunction;
  switch (call.function) {
    case LsanFunction::kIgnoreObject:
      return ignore(call.address);
    case LsanFunction::kDisable:
    case LsanFunction::kEnable:
      ring.is_ignoring = call.function == LsanFunction::kDisable;
      return;
    case LsanFunction::kRegisterRegion:
      ++hints_.root_regions[{call.address, call.size}];
      return;
    case LsanFunction::kUnregisterRegion: {
      const auto region = hints_.root_regions.find({call.address, call.size});
      if (region != hints_.root_regions.end() && --region->second == 0) hints_.root_regions.erase(region);
      return;
    }
    case LsanFunction::kIsTurnedOff:
      hints_.ignores_all = call.size != 0;
      return;
  }
}

void HeapTracker::free_pool_blocks(uint64_t begin, uint64_t end, trace::ThreadId thread) {
  auto entry = pool_blocks_.lower_bound(begin);
  if (entry != pool_blocks_.begin() && std::prev(entry)->first + recording_.size_of(std::prev(entry)->second) > begin) {
    --entry;
  }
  for (; entry != pool_blocks_.end() && entry->first < end; entry = pool_blocks_.erase(entry)) {
    record_free(entry->second, thread);
  }
}

TrackedBlock* HeapTracker::block_around(uint64_t object) {
  if (auto above = pool_blocks_.upper_bound(object); above != pool_blocks_.begin()) {
    TrackedBlock& below = std::prev(above)->second;
    if (object - below.address() <= recording_.size_of(below)) return &below;
  }
  // An object may lie behind a header, or behind its class's private data.
  constexpr uint64_t kLargestHeader = 4096, kAlignment = 8;
  for (uint64_t offset = object % kAlignment; offset <= std::min(kLargestHeader, object); offset += kAlignment) {
    if (TrackedBlock* block = blocks_->find_own(object - offset)) {
      return offset <= recording_.size_of(*block) ? block : nullptr;
    }
  }
  return nullptr;
}

void HeapTracker::name_object(const protocol::Object& object) {
  TrackedBlock* block = object.block != 0 ? blocks_->find_own(object.block) : block_around(object.object);
  if (block == nullptr) return;
  block->set_tag(objects_.tag_for(object.runtime, object.handle, object.object - block->address()));
  const trace::TypeId type = objects_.tag(block->tag()).type;
  if (type != 0 && !is_inherited(*block)) recording_.writer.name(block->number(), type);
}

void HeapTracker::count_declared(const RingEvent& event, trace::ThreadId thread) {
  const auto [object, owner, wide_change] = event.as<protocol::DeclaredCount>();
  const auto change = static_cast<int32_t>(wide_change);
  TrackedBlock* block = block_around(object);
  if (block == nullptr || is_inherited(*block)) return;
  if (block->tag() == 0) block->set_tag(objects_.tag_for(protocol::Runtime::kHooks, 0, object - block->address()));
  if (objects_.tag(block->tag()).runtime != snapshot::Runtime::kHooks) return;
  const int64_t before = objects_.count(block->address(), owner, change);
  recording_.writer.count(thread, event.stack, block->number(), change, std::max<int64_t>(before, 0));
}

bool HeapTracker::has_own_blocks() const {
  if (!has_allocated_) return false;
  const auto is_own = [&](const TrackedBlock& block) { return !is_inherited(block); };
  return blocks_->own().any_of(is_own) ||
         std::ranges::any_of(pool_blocks_, [&](const auto& entry) { return is_own(entry.second); });
}

BlockCensus HeapTracker::take_census(std::optional<std::vector<Range>> inherited_within) const {
  BlockCensus census = {.huge_sizes = recording_.huge_sizes(), .first_own_block = first_own_block_};
  census.listing = std::make_unique<BlockListing>(blocks_, recording_.writer.next_block(), std::move(inherited_within));
  census.most_blocks = census.listing->blocks().capacity();
  for (const auto& [address, block] : pool_blocks_) census.pool_blocks.push_back(block);
  return census;
}

void HeapTracker::describe(snapshot::StoppedProcess& process) const {
  // A thread that a signal handler took out of realloc leaves data that is in no known block.
  process.has_unknown_blocks =
      has_unknown_blocks_ ||
      std::any_of(rings_.begin(), rings_.end(), [](const RingState& ring) { return bool(ring.resized); });
  objects_.describe(process);
  process.hints = hints_;
}

}  // namespace heapscope::record

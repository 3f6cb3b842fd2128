#include "record/events/ring_merger.h"

#include <map>
#include <random>

#include "support/catch.h"

namespace heapscope::record {
namespace {

using protocol::Word;

// The last of the first rings are the small ones, which wrap soon.
constexpr uint32_t kFirstSmallRing = 8;

struct Rings {
  explicit Rings(uint32_t first_sequence)
      : merger(MappedMemory::zeroed(protocol::ring_offset(protocol::kFirstRings)), first_sequence, stacks) {
    merger.header().ring_count = protocol::kFirstRings;
  }

  // The caller reads often enough for there to be room.
  void allocate(uint32_t index, uint32_t sequence, uint32_t kept, const std::vector<Word>& added) {
    protocol::RingHeader& ring = merger.ring_header(index);
    const uint32_t length = 4 + added.size();
    if (ring.head + length >= protocol::ring_capacity(index)) {
      ring.data()[ring.head.exchange(0)] = protocol::make_header(protocol::EventTag::kWrap, 1, 0, 0);
    }
    Word* event = ring.data() + ring.head;
    event[0] = protocol::make_header(protocol::EventTag::kAllocate, length, kept, sequence);
    std::copy(added.begin(), added.end(), event + 4);
    ring.head += length;
  }

  std::vector<RingEvent> read() {
    std::vector<RingEvent> all;
    merger.poll();
    for (std::span<const RingEvent> events; !(events = merger.next_events(blocks)).empty();) {
      all.insert(all.end(), events.begin(), events.end());
    }
    return all;
  }

  std::vector<Word> frames_of(trace::StackId stack) const {
    std::vector<Word> frames;
    for (; stack != 0; stack = catalog.stacks[stack].caller) {
      frames.insert(frames.begin(), catalog.frames[catalog.stacks[stack].frame].offset);
    }
    return frames;
  }

  trace::Catalog catalog;
  StackTree stacks{catalog};
  TrackedBlocks blocks;
  RingMerger merger;
};

TEST_CASE("events of many rings come out in order, with their whole stacks, each under one id") {
  std::mt19937 random(3);
  uint32_t sequence = UINT32_MAX - 5000, expected_sequence = sequence;
  Rings rings(sequence);
  std::vector<Word> stacks[protocol::kFirstRings];
  std::map<std::vector<Word>, trace::StackId> ids;
  for (int round = 0; round < 60; ++round) {
    std::vector<std::vector<Word>> written;
    for (uint32_t count = random() % 1500, ring = kFirstSmallRing; count > 0; --count) {
      if (random() % (1 + round) == 0) ring = kFirstSmallRing + random() % 8;
      std::vector<Word>& stack = stacks[ring];
      const uint32_t kept = stack.size() - random() % (std::min<size_t>(stack.size(), 5) + 1);
      std::vector<Word> added(random() % 5);
      for (Word& frame : added) frame = 1 + random() % 3;
      stack.resize(kept);
      stack.insert(stack.end(), added.begin(), added.end());
      rings.allocate(ring, sequence++, kept, added);
      written.push_back(stack);
    }
    const std::vector<RingEvent> events = rings.read();
    REQUIRE(events.size() == written.size());
    size_t wrong = 0;
    for (size_t i = 0; i < events.size(); ++i) {
      wrong += events[i].sequence != expected_sequence++ || rings.frames_of(events[i].stack) != written[i] ||
               ids.try_emplace(written[i], events[i].stack).first->second != events[i].stack;
    }
    REQUIRE(wrong == 0);
  }
}

TEST_CASE("stacks keep their ids while their table grows") {
  constexpr uint32_t kStacks = 100'000;
  Rings rings(0);
  std::vector<trace::StackId> ids;
  for (uint32_t sequence = 0; sequence < 2 * kStacks; ++sequence) {
    rings.allocate(0, sequence, 0, {1 + sequence % kStacks % 300, 1 + sequence % kStacks / 300});
    if (sequence % 1000 != 999) continue;
    for (const RingEvent& event : rings.read()) ids.push_back(event.stack);
  }
  REQUIRE(ids.size() == size_t{2} * kStacks);
  CHECK(std::equal(ids.begin(), ids.begin() + kStacks, ids.begin() + kStacks));
  CHECK(rings.stacks.stacks_of_events().size() == kStacks);
}

TEST_CASE("a sequence number that two events have is taken for an overwritten ring") {
  Rings rings(0);
  rings.allocate(0, 1, 0, {7});
  rings.allocate(1, 1, 0, {8});
  CHECK(rings.read().empty());
  CHECK(rings.merger.is_overwritten());
}

TEST_CASE("numbers that descend within a ring do not make a gap look filled") {
  Rings rings(0);
  rings.allocate(0, 5, 0, {7});
  rings.allocate(0, 1, 0, {8});
  CHECK(rings.read().empty());
  CHECK(rings.merger.is_held_up());
}

TEST_CASE("a missing sequence number holds later events up until it is skipped, and its event may still come") {
  Rings rings(0);
  rings.allocate(0, 1, 0, {7});
  CHECK(rings.read().empty());
  REQUIRE(rings.merger.is_held_up());
  rings.merger.skip_gap();
  CHECK(rings.read().size() == 1);

  rings.allocate(1, 0, 0, {8});
  CHECK(rings.read().size() == 1);
  CHECK_FALSE(rings.merger.is_overwritten());

  rings.allocate(1, 0, 0, {8});
  CHECK(rings.read().empty());
  CHECK(rings.merger.is_overwritten());
}

TEST_CASE("an overwritten tail is noticed, also once the writer has mended the head") {
  Rings rings(0);
  rings.allocate(0, 0, 0, {7});
  const bool is_after_poll = GENERATE(false, true);
  if (is_after_poll) rings.merger.poll();
  rings.merger.ring_header(0).tail = 12345;
  if (!is_after_poll) rings.merger.poll();
  CHECK(rings.merger.next_events(rings.blocks).empty());
  CHECK(rings.merger.is_overwritten());
}

}  // namespace
}  // namespace heapscope::record

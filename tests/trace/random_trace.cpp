#include "random_trace.h"

#include <algorithm>
#include <map>
#include <random>
#include <tuple>

#include "support/error.h"
#include "trace/codec/snapshot_records.h"

namespace heapscope::test {
namespace {

using trace::BlockNumber;
using trace::Event;
using trace::EventKind;

class History {
 public:
  History(uint64_t seed, RandomTrace& result) : random_(seed), out_(result), builder_(result.builder) {
    for (const char* name : {"Orchard", "Keeper", "Lantern"}) builder_.catalog.intern_type("C", name);
    builder_.add_thread(0, "worker");
    stacks_.push_back(0);
  }

  // Programs repeat themselves, and the encoding counts on it, so stretches of the same choices come again.
  void run(size_t steps) {
    std::mt19937_64 plan(random_());
    for (size_t step = 0; step < steps; ++step) {
      if (step % 40 == 0) random_.seed(plan() % 2 == 0 ? plan() % 3 : plan());
      if (plan() % 50 == 0) {
        random_.seed(plan());
        rare_step(steps);
      } else {
        common_step();
      }
    }
    tick();
    builder_.finish();
    settle_blocks();
    add_up();
  }

 private:
  uint64_t below(uint64_t limit) { return random_() % limit; }
  trace::TypeId any_type() { return 1 + below(3); }

  void common_step() {
    const uint64_t choice = below(20);
    if (choice < 10 || live_.empty()) return allocate();
    const size_t depth = below(4) == 0 ? below(live_.size()) : below(std::min<size_t>(live_.size(), 3));
    const auto position = live_.end() - 1 - depth;
    if (choice < 18) return free(position);
    count(*position);
  }

  void rare_step(size_t steps) {
    const uint64_t choice = below(12);
    if (choice < 3) return tick();
    if (choice < 6) {
      stacks_.push_back(
          builder_.stack({fmt::format("f{}|a.c:{}", below(9), below(3)), fmt::format("g{}", below(4)), "main"}));
    } else if (choice < 8) {
      thread_ = below(builder_.catalog.threads.size());
    } else if (choice == 8 && !live_.empty()) {
      name(live_[below(live_.size())]);
    } else if (below(steps / 2000 + 1) == 0) {
      milestone();
    }
  }

  void milestone() {
    tick();
    const uint64_t choice = below(5);
    if (choice == 0) builder_.writer.flush();
    if (choice == 1) snapshot();
    if (choice == 2) builder_.add_thread(builder_.add_process("child"));
    if (choice == 3) end_process();
    if (choice == 4) {
      const trace::StackId stack = stacks_[below(stacks_.size())];
      builder_.catalog.stack_types.push_back({stack, stack_types_[stack] = any_type()});
      builder_.mark("mark");
    }
  }

  trace::ProcessId process_of_thread() {
    if (ended_[builder_.catalog.threads[thread_].process]) thread_ = 0;
    return builder_.catalog.threads[thread_].process;
  }

  void allocate() {
    const trace::ProcessId process = process_of_thread();
    const trace::StackId stack = stacks_[below(2) == 0 ? below(stacks_.size()) : stacks_.size() - 1];
    const uint64_t size = below(3) != 0 ? 16 + stack : random_() >> (24 + below(40));
    const BlockNumber block = builder_.allocate(stack, size, thread_);
    births_.push_back(out_.events.size());
    live_.push_back(block);
    out_.events.push_back({size, 0, process, thread_, stack, 0, block, 0, EventKind::kAllocate});
    if (below(4) == 0) name(block);
  }

  void free(std::vector<BlockNumber>::iterator position) {
    builder_.free(*position);
    out_.events.push_back(out_.events[births_[*position]]);
    out_.events.back().kind = EventKind::kFree;
    live_.erase(position);
  }

  void count(BlockNumber block) {
    Event event = out_.events[births_[block]];
    event.kind = EventKind::kCount;
    event.process = process_of_thread();
    event.thread = thread_;
    event.stack = stacks_[below(stacks_.size())];
    event.change = static_cast<int32_t>(below(5)) - 2;
    event.count = below(2) == 0 ? below(3) : static_cast<uint32_t>(random_());
    builder_.writer.count(event.thread, event.stack, block, event.change, event.count);
    out_.events.push_back(event);
  }

  void name(BlockNumber block) { builder_.writer.name(block, names_[block] = any_type()); }

  void end_process() {
    const trace::ProcessId process = process_of_thread();
    if (process == 0) return;
    ended_[process] = true;
    builder_.writer.end_process(process);
    out_.events.push_back({.process = process, .kind = EventKind::kProcessEnd});
    std::erase_if(live_, [&](BlockNumber block) { return out_.events[births_[block]].process == process; });
  }

  void tick() {
    const size_t count = out_.events.size() - timed_;
    const trace::Time spacing = below(1000);
    for (; timed_ < out_.events.size(); ++timed_) out_.events[timed_].time = now_ += spacing;
    builder_.tick(count == 0 ? now_ += spacing : now_);
  }

  void snapshot() {
    trace::Snapshot snapshot{.info = {0, "now", trace::SnapshotCause::kRequest, now_, out_.events.size(), below(99)}};
    uint64_t address = 0x550000000000;
    for (const BlockNumber number : live_) {
      const Event& birth = out_.events[births_[number]];
      const trace::TypeId type = below(2) == 0 ? 0 : seen_types_[number] = any_type();
      const auto node = static_cast<trace::NodeId>(snapshot.blocks.size());
      snapshot.blocks.push_back(
          {address += below(64), birth.size, number, uint32_t(below(16)), birth.stack, type, uint8_t(below(8))});
      if (below(3) != 0) continue;
      snapshot.counts.push_back({node, uint32_t(below(9)), uint32_t(below(3)), uint32_t(random_()),
                                 trace::ObjectState(below(4)), below(2) == 0, below(2) == 0});
    }
    snapshot.roots.resize(below(3), {trace::RootKind::kStack, builder_.catalog.intern("stack"), any_type()});
    snapshot.first_edge = {0};
    for (trace::NodeId node = 0; node < snapshot.node_count(); ++node) {
      for (uint64_t left = live_.empty() ? 0 : below(3); left > 0; --left) {
        snapshot.edges.push_back({uint32_t(below(live_.size())), uint32_t(below(builder_.catalog.strings.size())),
                                  uint32_t(below(512)), trace::Strength(below(5)), uint8_t(below(16))});
      }
      snapshot.first_edge.push_back(snapshot.edges.size());
    }
    out_.snapshots.push_back(snapshot);
    builder_.add_snapshot(std::move(snapshot));
  }

  void settle_blocks() {
    for (Event& event : out_.events) {
      if (event.kind == EventKind::kProcessEnd) continue;
      const Event& birth = out_.events[births_[event.block]];
      event.born = birth.time;
      event.type = names_[event.block];
      if (event.type == 0) event.type = seen_types_[event.block];
      if (event.type == 0) event.type = stack_types_[birth.stack];
    }
  }

  void add_up() {
    out_.processes.resize(builder_.catalog.processes.size());
    std::map<trace::Totals*, uint64_t> live;
    for (const Event& event : out_.events) {
      trace::Totals* const own = &out_.processes[event.process];
      for (trace::Totals* totals : {&out_.tree, own}) {
        ++totals->events;
        if (event.kind == EventKind::kCount) ++totals->count_events;
        if (event.kind == EventKind::kProcessEnd) live[totals] -= live[own];
        if (event.kind == EventKind::kFree) {
          ++totals->frees;
          totals->freed_bytes += event.size;
          live[totals] -= event.size;
        }
        if (event.kind != EventKind::kAllocate) continue;
        ++totals->allocations;
        totals->bytes += event.size;
        if ((live[totals] += event.size) <= totals->peak_bytes) continue;
        totals->peak_bytes = live[totals];
        totals->peak_event_index = out_.tree.events;
        totals->peak_time = event.time;
      }
    }
  }

  std::mt19937_64 random_;
  RandomTrace& out_;
  TraceBuilder& builder_;
  std::vector<trace::StackId> stacks_;
  std::vector<size_t> births_;  // for each block, the index of its allocation
  std::vector<BlockNumber> live_;
  std::map<BlockNumber, trace::TypeId> names_;
  std::map<BlockNumber, trace::TypeId> seen_types_;
  std::map<trace::StackId, trace::TypeId> stack_types_;
  std::map<trace::ProcessId, bool> ended_;
  trace::ThreadId thread_ = 0;
  trace::Time now_ = 0;
  size_t timed_ = 0;
};

template <typename Row>
bool same_rows(const std::vector<Row>& one, const std::vector<Row>& other, const auto& members) {
  return std::equal(one.begin(), one.end(), other.begin(), other.end(),
                    [&](const Row& left, const Row& right) { return members(left) == members(right); });
}

}  // namespace

RandomTrace::RandomTrace(uint64_t seed, size_t steps) { History(seed, *this).run(steps); }

std::vector<Event> events_of(const trace::Reader& reader) {
  std::vector<Event> events;
  reader.replay([&](std::span<const Event> batch, uint64_t first_index) {
    const uint64_t expected = reader.kept_from().event_index + events.size();
    if (first_index != expected) throw Error("a batch starts at {}, not {}", first_index, expected);
    events.insert(events.end(), batch.begin(), batch.end());
    return true;
  });
  return events;
}

size_t first_difference(const std::vector<Event>& read, const std::vector<Event>& written, bool compare_types) {
  const auto same = [&](const Event& one, const Event& other) {
    return one.kind == other.kind && one.change == other.change && one.count == other.count &&
           one.process == other.process && one.thread == other.thread && one.stack == other.stack &&
           one.size == other.size && one.block == other.block && one.time == other.time && one.born == other.born &&
           (one.type == other.type || !compare_types);
  };
  return std::mismatch(read.begin(), read.end(), written.begin(), written.end(), same).first - read.begin();
}

bool same_snapshot(const trace::Snapshot& one, const trace::Snapshot& other) {
  const auto of_block = [](const trace::Block& block) {
    return std::tie(block.address, block.size, block.number, block.slack, block.stack, block.type, block.flags);
  };
  const auto of_counts = [](const trace::Counts& counts) {
    return std::tie(counts.node, counts.strong, counts.unowned, counts.weak, counts.state, counts.has_side_table,
                    counts.manual);
  };
  const auto of_edge = [](const trace::Edge& edge) {
    return std::make_tuple(edge.to, edge.field, edge.offset, edge.strength, edge.flags);
  };
  return trace::write_record(one.info) == trace::write_record(other.info) &&
         trace::write_record(one) == trace::write_record(other) && one.first_edge == other.first_edge &&
         same_rows(one.blocks, other.blocks, of_block) && same_rows(one.counts, other.counts, of_counts) &&
         same_rows(one.edges, other.edges, of_edge);
}

}  // namespace heapscope::test

#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <tuple>
#include <vector>

#include "trace/model/catalog.h"

namespace heapscope::analysis {

// Numbers the distinct triples of stack, type and thread.
class BlockSources {
 public:
  struct Entry {
    trace::StackId stack;
    trace::TypeId type;
    trace::ThreadId thread;
  };

  explicit BlockSources(const trace::Catalog& catalog) : latest_(catalog.stacks.size()) {}

  uint32_t of(trace::StackId stack, trace::TypeId type, trace::ThreadId thread) {
    const Latest& latest = latest_[stack];
    return latest.thread == thread && latest.type == type ? latest.source : look_up(stack, type, thread);
  }
  const std::vector<Entry>& entries() const { return entries_; }

 private:
  static constexpr trace::ThreadId kNoThread = UINT32_MAX;

  struct Latest {
    trace::ThreadId thread = kNoThread;
    trace::TypeId type = 0;
    uint32_t source = 0;
  };

  [[gnu::noinline]] uint32_t look_up(trace::StackId stack, trace::TypeId type, trace::ThreadId thread) {
    Latest& latest = latest_[stack];
    auto source = static_cast<uint32_t>(entries_.size());
    if (latest.thread != kNoThread) {
      const auto [known, is_new] = shared_.try_emplace(std::tuple(stack, type, thread), source);
      source = known->second;
      if (is_new) shared_.try_emplace(std::tuple(stack, latest.type, latest.thread), latest.source);
    }
    if (source == entries_.size()) entries_.push_back({stack, type, thread});
    latest = {thread, type, source};
    return source;
  }

  std::vector<Latest> latest_;  // by stack. Most stacks have one source, and those never enter `shared_`.
  absl::flat_hash_map<std::tuple<trace::StackId, trace::TypeId, trace::ThreadId>, uint32_t> shared_;
  std::vector<Entry> entries_;
};

}  // namespace heapscope::analysis

#pragma once

#include <algorithm>
#include <cstring>
#include <fstream>
#include <iterator>
#include <map>

#include "trace/model/generated_code.h"
#include "trace/reader.h"

// Compares a trace's stacks with those that programs/reference_unwinder.c has logged.
namespace heapscope::test {

using Offsets = std::vector<uint64_t>;  // innermost first; 0 for the mark of a cut stack

inline std::map<Offsets, uint64_t> recorded_stacks(const std::string& path) {
  const trace::Reader reader(path);
  std::map<trace::StackId, uint64_t> counts;
  reader.replay([&](std::span<const trace::Event> events, uint64_t) {
    for (const trace::Event& event : events) {
      if (event.kind == trace::EventKind::kAllocate) ++counts[event.stack];
    }
    return true;
  });
  std::map<Offsets, uint64_t> stacks;
  const trace::Catalog& catalog = reader.catalog();
  for (const auto& [stack, count] : counts) {
    Offsets offsets;
    for (trace::StackId node = stack; node != 0; node = catalog.stacks[node].caller) {
      const trace::Frame& frame = catalog.frames[catalog.stacks[node].frame];
      if (catalog.modules[frame.module].path != trace::kInterpretedCode) offsets.push_back(frame.offset);
    }
    stacks[offsets] += count;
  }
  return stacks;
}

inline std::map<Offsets, uint64_t> reference_stacks(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  const std::string bytes(std::istreambuf_iterator<char>(file), {});
  Offsets words(bytes.size() / sizeof(uint64_t));
  std::memcpy(words.data(), bytes.data(), bytes.size());
  std::map<Offsets, uint64_t> stacks;
  for (auto record = words.begin(); record != words.end(); record += 1 + *record) {
    ++stacks[Offsets(record + 1, record + 1 + *record)];
  }
  return stacks;
}

// Those of the reference that the trace has more or less often. The trace also has the stacks of env.
inline std::vector<Offsets> differing_stacks(const std::map<Offsets, uint64_t>& expected, const std::string& trace) {
  auto recorded = recorded_stacks(trace);
  std::vector<Offsets> differing;
  for (const auto& [stack, count] : expected) {
    if (recorded[stack] != count) differing.push_back(stack);
  }
  return differing;
}

}  // namespace heapscope::test

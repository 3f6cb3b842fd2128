#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "trace/reader.h"

namespace heapscope::analysis {

// One run of a test, as the range of the blocks that were allocated meanwhile.
struct TestRun {
  std::string name;
  std::string key;  // see names/test_functions.h
  trace::BlockNumber first = 0;
  trace::BlockNumber end = UINT64_MAX;
  bool is_named_by_key = false;  // where only a stack points at it, since `name` may belong to another function
};

inline constexpr uint32_t kNoRun = UINT32_MAX;

struct TestRuns {
  std::vector<TestRun> runs;  // in the order of their starts

  // For each block that was asked about, the run whose thread allocated it, or started the thread that did. Empty if
  // the tests have no threads of their own.
  std::vector<uint32_t> run_of_thread;
};

// What the framework of a process announced.
TestRuns announced_runs(std::span<const trace::TestEdge* const> edges);

// Rust's harness is linked into each program and announces nothing, so this replays the events. `blocks` is sorted.
TestRuns replay_rust_runs(const trace::Reader& reader, trace::ProcessId process,
                          std::span<const trace::BlockNumber> blocks);

// The names of a stack's functions, inlined ones included, outermost first.
std::vector<trace::StringId> functions_from_outermost(const trace::Catalog& catalog, trace::StackId stack);

}  // namespace heapscope::analysis

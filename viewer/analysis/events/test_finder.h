#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "support/numbering.h"
#include "trace/reader.h"

namespace heapscope::analysis {

// The test that made a block.
struct Test {
  enum class Kind : uint8_t {
    kNone,
    kNamed,
    kMark,          // no framework is known, and `name` is that of the mark that ended the block's generation
    kOneOfSeveral,  // they ran side by side, and nothing tells them apart
  };

  Kind kind = Kind::kNone;
  std::string name;

  auto operator<=>(const Test&) const = default;  // NOLINT(modernize-use-nullptr): it sees a 0 that is not here
};

using TestId = uint32_t;  // 0 is no test

// A block belongs to the test whose function is on its stack; else to the one whose thread started the block's; else to
// the only test that was running.
class TestFinder {
 public:
  explicit TestFinder(const trace::Reader& reader);

  bool may_have_tests(trace::ProcessId process);

  // It answers for many blocks at once, because a call may replay the trace.
  std::vector<TestId> tests_of(trace::ProcessId process, std::span<const trace::Block* const> blocks);

  Test test(TestId id) const { return {tests_.keys()[id].first, tests_.keys()[id].second}; }

 private:
  class Schedule;

  TestId id_of(Test::Kind kind, const std::string& name) { return tests_.add({kind, name}); }
  TestId test_by_stack_alone(trace::StackId stack);
  void read_catalog();

  const trace::Reader& reader_;
  Numbering<std::pair<Test::Kind, std::string>> tests_;

  // By process, and empty until the first question.
  std::vector<std::vector<const trace::TestEdge*>> edges_;
  std::vector<std::vector<const trace::Mark*>> marks_;

  bool has_google_tests_ = false;
  bool has_rust_tests_ = false;
  absl::flat_hash_map<trace::StackId, TestId> test_by_stack_;
};

// The tests of some blocks of one snapshot.
class TestsOfNodes {
 public:
  // Without a finder, no block has one. `nodes` is called only if the process may have tests.
  TestsOfNodes(TestFinder* finder, const trace::Snapshot& snapshot,
               const std::function<std::vector<trace::NodeId>()>& nodes);

  TestId of(trace::NodeId node) const {
    const auto found = tests_.find(node);
    return found == tests_.end() ? 0 : found->second;
  }
  Test test(TestId id) const { return id == 0 ? Test() : finder_->test(id); }

 private:
  const TestFinder* finder_;
  absl::flat_hash_map<trace::NodeId, TestId> tests_;
};

}  // namespace heapscope::analysis

#include "analysis/events/test_finder.h"

#include <algorithm>
#include <map>

#include "analysis/events/test_runs.h"
#include "names/test_functions.h"
#include "trace/model/block_facts.h"

namespace heapscope::analysis {

// Which tests of one process ran when.
class TestFinder::Schedule {
 public:
  Schedule(const trace::Catalog& catalog, const std::vector<TestRun>& runs) : catalog_(catalog), runs_(runs) {
    for (uint32_t index = 0; index < runs.size(); ++index) {
      const TestRun& run = runs[index];
      running_[run.first].add(1, index);
      running_[run.end].add(-1, index);
      if (run.key.empty()) continue;
      std::vector<KeyedRun>& alike = runs_by_key_[run.key];
      alike.push_back({index, std::max(run.end, alike.empty() ? 0 : alike.back().latest_end)});
    }
    Running sum;
    for (auto& [first_block, change] : running_) {
      sum.add(change.count, change.runs);
      change = sum;
    }
  }

  Test test_of(const trace::Block& block, uint32_t run_of_thread) {
    // The optimiser merges identical closures, so a closure's name is weaker evidence than the thread that it runs on.
    if (run_of_thread != kNoRun && outermost_test_function(block.stack).starts_thread)
      return named(runs_[run_of_thread].name);
    if (const TestRun* run = run_by_stack(block)) return named(run->is_named_by_key ? run->key : run->name);
    const auto later = running_.upper_bound(block.number);
    const Running running = later == running_.begin() ? Running() : std::prev(later)->second;
    // A pool's thread outlives the test that started it, and then works for others.
    if (run_of_thread != kNoRun && (block.number < runs_[run_of_thread].end || running.count == 0))
      return named(runs_[run_of_thread].name);
    if (running.count == 1) return named(runs_[running.runs].name);
    return {running.count == 0 ? Test::Kind::kNone : Test::Kind::kOneOfSeveral};
  }

 private:
  struct Running {
    int64_t count = 0;
    uint32_t runs = 0;  // the exclusive or of their indexes, which is the index if there is one

    void add(int64_t change, uint32_t run) {
      count += change;
      runs ^= run;
    }
  };
  struct KeyedRun {
    uint32_t run;
    trace::BlockNumber latest_end;  // of this one and the earlier ones with its key
  };
  struct TestFunction {
    const std::vector<KeyedRun>* runs = nullptr;
    bool is_closure = false;
    bool starts_thread = false;
  };

  static Test named(const std::string& name) { return {name.empty() ? Test::Kind::kNone : Test::Kind::kNamed, name}; }

  TestFunction test_function(trace::StringId name) {
    const auto [known, is_new] = functions_.try_emplace(name);
    if (!is_new) return known->second;
    for (const std::string& key : names::test_keys_of_function(catalog_.text(name))) {
      if (const auto runs = runs_by_key_.find(key); runs != runs_by_key_.end())
        return known->second = {&runs->second, names::is_closure(catalog_.text(name))};
    }
    return {};
  }

  TestFunction outermost_test_function(trace::StackId stack) {
    const auto [known, is_new] = stacks_.try_emplace(stack);
    if (!is_new) return known->second;
    bool starts_thread = false;
    for (const trace::StringId name : functions_from_outermost(catalog_, stack)) {
      if (const TestFunction function = test_function(name); function.runs != nullptr)
        return known->second = {function.runs, function.is_closure, starts_thread};
      const std::string& text = catalog_.text(name);
      starts_thread = names::starts_rust_thread(text) || (starts_thread && names::passes_call_on(text));
    }
    return {};
  }

  // A closure may run after its test has ended. If the function itself does, another test has called or inherited it.
  const TestRun* run_by_stack(const trace::Block& block) {
    const TestFunction function = outermost_test_function(block.stack);
    if (function.runs == nullptr) return nullptr;
    const auto later = std::ranges::partition_point(
        *function.runs, [&](const KeyedRun& keyed) { return runs_[keyed.run].first <= block.number; });
    if (later == function.runs->begin() || (!function.is_closure && later[-1].latest_end <= block.number))
      return nullptr;
    return &runs_[later[-1].run];
  }

  const trace::Catalog& catalog_;
  const std::vector<TestRun>& runs_;
  std::map<trace::BlockNumber, Running> running_;  // from each block on
  absl::flat_hash_map<std::string, std::vector<KeyedRun>> runs_by_key_;
  absl::flat_hash_map<trace::StringId, TestFunction> functions_;
  absl::flat_hash_map<trace::StackId, TestFunction> stacks_;
};

TestFinder::TestFinder(const trace::Reader& reader) : reader_(reader) { id_of(Test::Kind::kNone, ""); }

void TestFinder::read_catalog() {
  const trace::Catalog& catalog = reader_.catalog();
  edges_.resize(catalog.processes.size());
  marks_.resize(catalog.processes.size());
  for (const trace::TestEdge& edge : catalog.test_edges) edges_[edge.process].push_back(&edge);
  for (const trace::Mark& mark : catalog.marks) marks_[mark.process].push_back(&mark);
  has_google_tests_ = std::ranges::any_of(
      catalog.strings, [](const std::string& text) { return !names::google_test_of_function(text).empty(); });
  has_rust_tests_ = std::ranges::any_of(catalog.strings, names::is_rust_test_caller);
}

// For a run of GoogleTest that announced nothing: one that was attached to, or a forked child of one.
TestId TestFinder::test_by_stack_alone(trace::StackId stack) {
  const auto [known, is_new] = test_by_stack_.try_emplace(stack, 0);
  if (!is_new) return known->second;
  for (const trace::StringId function : functions_from_outermost(reader_.catalog(), stack)) {
    const std::string name = names::google_test_of_function(reader_.catalog().text(function));
    if (!name.empty()) return known->second = id_of(Test::Kind::kNamed, name);
  }
  return 0;
}

bool TestFinder::may_have_tests(trace::ProcessId process) {
  if (edges_.empty()) read_catalog();
  return has_google_tests_ || has_rust_tests_ || !edges_[process].empty() || !marks_[process].empty();
}

std::vector<TestId> TestFinder::tests_of(trace::ProcessId process, std::span<const trace::Block* const> blocks) {
  std::vector<TestId> tests(blocks.size());
  if (blocks.empty() || !may_have_tests(process)) return tests;

  std::vector<trace::BlockNumber> numbers;
  TestRuns found = announced_runs(edges_[process]);
  if (found.runs.empty() && has_rust_tests_) {
    for (const trace::Block* block : blocks) numbers.push_back(block->number);
    std::ranges::sort(numbers);
    found = replay_rust_runs(reader_, process, numbers);
  }
  Schedule schedule(reader_.catalog(), found.runs);
  for (size_t index = 0; index < blocks.size(); ++index) {
    const trace::Block& block = *blocks[index];
    if (trace::is_walked(block)) continue;
    if (!found.runs.empty()) {
      const size_t place = std::ranges::lower_bound(numbers, block.number) - numbers.begin();
      const Test test = schedule.test_of(block, numbers.empty() ? kNoRun : found.run_of_thread[place]);
      tests[index] = id_of(test.kind, test.name);
      continue;
    }
    if (has_google_tests_) tests[index] = test_by_stack_alone(block.stack);
    const auto mark = std::ranges::upper_bound(marks_[process], block.number, {}, &trace::Mark::next_block);
    if (tests[index] == 0 && mark != marks_[process].end()) tests[index] = id_of(Test::Kind::kMark, (*mark)->name);
  }
  return tests;
}

TestsOfNodes::TestsOfNodes(TestFinder* finder, const trace::Snapshot& snapshot,
                           const std::function<std::vector<trace::NodeId>()>& nodes)
    : finder_(finder) {
  if (finder == nullptr || !finder->may_have_tests(snapshot.info.process)) return;
  const std::vector<trace::NodeId> wanted = nodes();
  std::vector<const trace::Block*> blocks;
  blocks.reserve(wanted.size());
  for (const trace::NodeId node : wanted) blocks.push_back(&snapshot.blocks[node]);
  const std::vector<TestId> tests = finder->tests_of(snapshot.info.process, blocks);
  for (size_t index = 0; index < tests.size(); ++index) {
    if (tests[index] != 0) tests_.emplace(wanted[index], tests[index]);
  }
}

}  // namespace heapscope::analysis

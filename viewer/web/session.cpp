#include "web/session.h"

#include <absl/strings/numbers.h>

#include <algorithm>
#include <filesystem>
#include <future>
#include <optional>
#include <utility>

#include "analysis/policy/suppressions.h"
#include "analysis/policy/triage.h"
#include "analysis/timeline/block_list.h"
#include "analysis/timeline/refine.h"
#include "support/error.h"
#include "web/answer.h"
#include "web/event_answers.h"
#include "web/snapshot_answers.h"
#include "web/sources.h"

namespace heapscope::web {
namespace {

constexpr size_t kKeptActivities = 6;
constexpr uint64_t kMostEventsReadAgain = 20'000'000;  // at each look at a growing trace
constexpr size_t kServedBlocks = 2000;
constexpr size_t kServedInstances = 20'000;
constexpr size_t kServedCountEvents = 4000;

std::string text_in(const Details& details, const std::string& key) {
  const auto found = details.find(key);
  return found == details.end() ? "" : found->second;
}

std::optional<uint64_t> number_in(const Details& details, const std::string& key, uint64_t end = UINT64_MAX) {
  if (!details.contains(key)) return std::nullopt;
  uint64_t number = 0;
  if (!absl::SimpleAtoi(text_in(details, key), &number) || number >= end)
    throw Error("This trace has no such {}.", key);
  return number;
}

uint64_t required_in(const Details& details, const std::string& key, uint64_t end = UINT64_MAX) {
  if (const auto number = number_in(details, key, end)) return *number;
  throw Error("The question names no {}.", key);
}

}  // namespace

// The trace as far as it had been written at one time, and what has been worked out from it.
class Session::Reading {
 public:
  Reading(const trace::Reader& opened, trace::Digest& digest, const std::string& source_folder,
          const std::vector<analysis::Suppression>& suppressions, uint64_t revision)
      : reader(opened),
        digest_(digest),
        revision_(revision),
        calls_(reader.catalog()),
        sources_(reader.catalog(), source_folder),
        suppressions_(suppressions),
        // A trace that grows is read anew every second, mostly without a question that needs the index.
        index_(std::async(reader.is_live() ? std::launch::deferred : std::launch::async,
                          [this] { return analysis::EventIndex(reader, calls_); })) {}

  std::string answer(std::string_view question, const Details& details) {
    if (question == "trace") return trace_answer(reader, calls_, revision_, is_digested());
    if (question == "activity") return activity(details);
    if (question == "blocks") return blocks(details);
    if (question == "sources") return sources_.file_answer(text_in(details, "file"));
    if (question == "growth") return growth_answer(reader, calls_, pid_in(details));
    if (question == "resident") return resident_answer(reader, calls_, scope_in(details).processes);
    if (question == "leaks") return leaks(details);
    if (question == "kinds") return kinds_answer(calls_, explorer(details), dominators_for_page(explorer(details)));
    if (question == "instances") return instances(details);
    if (question == "objects") return objects_answer(calls_, explorer(details), object_in(details), 0).answer;
    if (question == "histories")
      return histories_answer(reader, calls_, explorer(details), object_in(details), kServedCountEvents);
    throw Error("There is no such question.");
  }

  const trace::Reader& reader;

 private:
  bool is_digested() const { return reader.is_live() && reader.kept_events() > kMostEventsReadAgain; }

  std::optional<int> pid_in(const Details& details) const {
    const auto process = number_in(details, "process", reader.catalog().processes.size());
    return process ? std::optional(reader.catalog().processes[*process].pid) : std::nullopt;
  }

  analysis::Scope scope_in(const Details& details) const {
    analysis::Scope scope{.processes = reader.chosen_processes(),
                          .thread = number_in(details, "thread", reader.catalog().threads.size())};
    if (const auto process = number_in(details, "process", reader.catalog().processes.size())) {
      scope.processes.assign(scope.processes.size(), false);
      scope.processes[*process] = true;
    }
    return scope;
  }

  std::vector<trace::NodeId> object_in(const Details& details) {
    return {static_cast<trace::NodeId>(required_in(details, "object", explorer(details).graph().node_count()))};
  }

  // Only one Explorer is kept, as it can take a gigabyte.
  analysis::Explorer& explorer(const Details& details) {
    const size_t snapshot = required_in(details, "snapshot", reader.snapshots().size());
    if (explored_ != snapshot) explorer_.reset();
    if (!explorer_) explorer_.emplace(analysis::JudgedSnapshot(reader, snapshot), calls_);
    explorer_->advisor().defer_to(advisor_);
    explored_ = snapshot;
    return *explorer_;
  }

  std::string activity(const Details& details) {
    analysis::ActivityQuery query{.scope = scope_in(details)};
    if (const auto start = number_in(details, "start"))
      query.scope.from = {.time = std::min(*start, reader.duration())};
    if (const auto end = number_in(details, "end"); end && *end < reader.duration()) query.scope.to = {.time = *end};
    if (query.scope.to.time <= query.scope.from.time) throw Error("The range ends before it starts.");
    widen_to_folded_moments(query.scope);
    std::vector<trace::Time> typed;
    for (const char* key : {"from", "to"}) {
      if (const auto time = number_in(details, key)) typed.push_back(*time);
    }
    if (typed.empty() && query.scope.from == analysis::kStart && query.scope.to == analysis::kEnd && is_digested())
      return activity_answer(calls_, summarise_activity(digest_.catch_up_with(reader), calls_, query), query.scope);
    const analysis::Activity& activity = activity_of(query);
    if (typed.empty()) return activity_answer(calls_, activity, query.scope);
    return activity_answer(calls_, with_moments_at(reader.catalog(), index_.get(), activity, typed), query.scope);
  }

  void widen_to_folded_moments(analysis::Scope& scope) const {
    const std::vector<trace::FoldedMoment>& moments = reader.folded_moments();
    if (scope.from.time < moments.back().time)
      scope.from = {.time =
                        std::ranges::upper_bound(moments, scope.from.time, {}, &trace::FoldedMoment::time)[-1].time};
    if (scope.to.time < moments.back().time)
      scope.to = {.time = std::ranges::lower_bound(moments, scope.to.time, {}, &trace::FoldedMoment::time)->time};
  }

  // The latest few are kept, so that a typed range starts from the one on the screen.
  const analysis::Activity& activity_of(analysis::ActivityQuery query) {
    const auto known =
        std::find_if(activities_.begin(), activities_.end(), [&](const auto& one) { return one.first == query.scope; });
    if (known != activities_.end()) {
      std::rotate(known, known + 1, activities_.end());
    } else {
      if (query.scope.from.time > reader.kept_from().time) query.start = &index_.get().start_before(query.scope.from);
      activities_.emplace_back(query.scope, summarise_activity(reader, calls_, query));
      if (activities_.size() > kKeptActivities) activities_.erase(activities_.begin());
    }
    return activities_.back().second;
  }

  std::string blocks(const Details& details) {
    const std::string category = text_in(details, "category");
    const std::string show = text_in(details, "show");
    analysis::BlockQuery query{.scope = scope_in(details),
                               .peak = {.event_index = required_in(details, "peak")},
                               .filter = show == "persistent"  ? analysis::BlockFilter::kPersistent
                                         : show == "transient" ? analysis::BlockFilter::kTransient
                                         : show == "peak"      ? analysis::BlockFilter::kAtPeak
                                                               : analysis::BlockFilter::kAll,
                               .wants = [&](uint64_t key) { return category_name(calls_, key) == category; },
                               .limit = kServedBlocks};
    query.scope.from = {.event_index = required_in(details, "from")};
    query.scope.to = {.event_index = required_in(details, "to")};
    return blocks_answer(calls_, list_blocks(index_.get(), calls_, query));
  }

  std::string leaks(const Details& details) {
    const auto snapshot = number_in(details, "snapshot", reader.snapshots().size());
    analysis::TestFinder tests(reader);
    analysis::TraceLeaks leaks = snapshot ? analysis::find_leaks_in(reader, {*snapshot}, nullptr, &tests)
                                          : analysis::find_leaks(reader, std::nullopt, nullptr, &tests);
    if (!snapshot) advisor_ = leaks.advisor;
    leaks.defer_to(advisor_, reader.catalog());
    analysis::triage(calls_, suppressions_, leaks);
    return leaks_answer(calls_, leaks, snapshot ? "" : analysis::why_inconclusive(reader));
  }

  std::string instances(const Details& details) {
    const analysis::Explorer& graph = explorer(details);
    std::vector<trace::NodeId> nodes;
    if (uint64_t address = 0; absl::SimpleHexAtoi(text_in(details, "address"), &address)) {
      if (const trace::NodeId node = graph.graph().block_at(address); node != trace::kNoNode) nodes.push_back(node);
      return instances_answer(calls_, graph, nodes);
    }
    const size_t limit = std::clamp<size_t>(required_in(details, "limit"), 1, kServedInstances);
    const std::string name = text_in(details, "kind");
    for (analysis::BlockCategoryId kind = 0; kind < graph.kinds().all().size() && nodes.empty(); ++kind) {
      if (category_name(calls_, graph.kinds()[kind].category) != name) continue;
      nodes = graph.instances(limit, details.contains("leaked"), kind)[kind];
    }
    return instances_answer(calls_, graph, nodes);
  }

  trace::Digest& digest_;
  uint64_t revision_;
  analysis::Calls calls_;
  Sources sources_;
  analysis::Suppressions suppressions_;
  std::vector<std::pair<analysis::Scope, analysis::Activity>> activities_;
  std::optional<analysis::Explorer> explorer_;
  size_t explored_ = 0;
  analysis::Advisor advisor_;                       // of the whole trace, once its leaks have been asked for
  std::shared_future<analysis::EventIndex> index_;  // last, since its thread uses the others until it is destroyed
};

Session::Session(std::string path, std::string source_folder, std::vector<analysis::Suppression> suppressions,
                 std::vector<std::string> programs, std::vector<std::string> wrappers)
    : path_(std::move(path)),
      source_folder_(std::move(source_folder)),
      suppressions_(std::move(suppressions)),
      programs_(std::move(programs)),
      wrappers_(std::move(wrappers)),
      reader_(path_),
      digest_(kMostEventsReadAgain) {
  refresh();
}

Session::~Session() = default;

std::string Session::answer(std::string_view question, const Details& details) {
  if (!reading_) refresh();  // the last one failed
  return reading_->answer(question, details);
}

uint64_t Session::refresh() {
  std::error_code reported_by_the_reader;
  const uint64_t size = std::filesystem::file_size(path_, reported_by_the_reader);
  if (!reading_ || (size != file_size_ && reader_.is_live())) {
    if (std::exchange(reading_, nullptr)) reader_.update();
    reader_.choose_programs(programs_);
    reader_.declare_wrappers(wrappers_);
    reading_ = std::make_unique<Reading>(reader_, digest_, source_folder_, suppressions_, size);
    file_size_ = size;
  }
  return file_size_;
}

int Session::running_pid(const Details& details) const {
  const auto& processes = reader_.catalog().processes;
  const trace::Process& process = processes[required_in(details, "process", processes.size())];
  if (process.ending != trace::Ending::kRunning) throw Error("The process has ended.");
  return process.pid;
}

}  // namespace heapscope::web

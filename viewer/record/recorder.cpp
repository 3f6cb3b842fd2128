#include "record/recorder.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "process/proc_files.h"
#include "support/error.h"
#include "trace/fold/trace_handle.h"
#include "trace/model/walked_block.h"

namespace heapscope::record {
namespace {

constexpr trace::Time kMillisecond = 1'000'000;

// Events carry no time of their own: the recorder's polls of the rings are the trace's clock.
constexpr auto kBusyPollInterval = std::chrono::milliseconds(1);
constexpr auto kIdlePollInterval = std::chrono::milliseconds(10);
constexpr int kPollsBeforeIdle = 100;
constexpr size_t kTrickleOfSamples = 512;  // words in one poll
// With fewer unread words, the recorder would do little but take cache lines from the writers.
constexpr size_t kWorthAnotherPoll = 1 << 14;

// With the time between two polls added, a kill of the recorder loses 100 ms at most.
constexpr trace::Time kFlushInterval = 80 * kMillisecond;
constexpr trace::Time kHousekeepingInterval = 500 * kMillisecond;
// Stacks get their types as the program runs, so that little of that is left for its exit to wait for.
constexpr trace::Time kShortestNamingInterval = 250 * kMillisecond, kLongestNamingInterval = 5000 * kMillisecond;
constexpr trace::Time kSilentWait = 300 * kMillisecond;

protocol::Options library_options(const Options& options) {
  protocol::Options passed = {.sample_bytes = options.sample_bytes, .snapshot_at_peak = options.snapshot_at_peak};
  options.refcounts.copy(passed.refcounts, sizeof passed.refcounts - 1);
  return passed;
}

}  // namespace

Recorder::Recorder(Descriptor trace, Endpoint endpoint, const Options& options)
    : recording_(std::move(trace),
                 {.sample_bytes = options.sample_bytes,
                  .refcounts = options.refcounts,
                  .disregards_lsan = options.disregards_lsan},
                 options.keep),
      listener_(std::move(endpoint), library_options(options), options),
      tree_(recording_, listener_, options.thresholds),
      snapshots_(recording_,
                 [this] {
                   drain_all();
                   flush_if_due();
                 }),
      requests_(recording_, tree_, snapshots_, options.snapshot_interval),
      snapshot_at_exit_(options.snapshot_at_exit),
      snapshot_at_detach_(options.snapshot_at_detach),
      next_housekeeping_(kHousekeepingInterval),
      next_naming_(kShortestNamingInterval) {
  recording_.calls.set_wake([this] { listener_.ring_doorbell(); });
  recording_.writer.handle().show_recorder();
  recording_.writer.flush();
}

void Recorder::request_stop() {
  stop_requested_ = true;
  listener_.ring_doorbell();
}

void Recorder::run(int first_pid, const std::function<bool(const std::vector<int>&)>& outlived) {
  trace::Time outlived_at = UINT64_MAX;
  listener_.watch(first_pid);
  requests_.begin(first_pid);
  while (!stop_requested_ && !listener_.is_idle()) {
    const uint32_t rings = listener_.doorbell_rings();
    for (Notice& notice : listener_.take_notices()) {
      if (notice.pid == first_pid && !notice.arrival && notice.failure.empty() && !first_has_ended_.exchange(true)) {
        outlived_at = recording_.now() + kSilentWait;
      }
      requests_.notice(notice);
      const bool is_first = recording_.catalog.processes.empty();
      tree_.handle(std::move(notice));
      // From here on the file is a trace. The program waits for an answer before its `main`, so it has not begun.
      if (is_first) {
        recording_.writer.flush();
        recording_.writer.wait_until_written();
      }
    }
    const size_t words = poll();
    requests_.serve(last_poll_);
    if (last_poll_ >= outlived_at && !listener_.watched().empty()) {
      outlived_at = outlived(listener_.watched()) ? last_poll_ + kSilentWait : UINT64_MAX;
    }
    if (!listener_.is_idle()) rest(rings, words);
  }
  if (snapshot_at_detach_ && recording_.writer.failure().empty()) requests_.order_last_snapshots();
  takes_requests_ = false;
  while (!snapshots_.is_idle()) {
    const uint32_t rings = listener_.doorbell_rings();
    for (Notice& notice : listener_.take_notices()) tree_.handle(std::move(notice));
    const size_t words = poll();
    if (!snapshots_.is_idle()) rest(rings, words);
  }
  snapshots_.let_go();
  for (const auto& process : tree_.running()) {
    process->drain();
    process->rings().close();
  }
  listener_.close();
  for (Notice& notice : listener_.take_notices()) tree_.handle(std::move(notice));
  tree_.detach_all();
}

// Reads the rings, and lets everything that works beside the recorder take a step. Returns how many words it read.
size_t Recorder::poll() {
  const size_t words = drain_all();
  for (const auto& process : tree_.running()) {
    if (takes_requests_ && process->has_new_request()) take_request(*process);
  }
  recording_.name_new_frames();
  recording_.calls.serve();
  snapshots_.advance();
  // A server that forks faster than its children's exits are judged would reach its limit of children, and refuse
  // clients.
  constexpr size_t kMostWaitingProcesses = 8;
  listener_.set_crowded(recording_.workers.jobs_holding_up_processes() > kMostWaitingProcesses);
  if (waiting_ && (tree_.running().empty() || !tree_.running().front()->request())) waiting_.reset();
  do_housekeeping(last_poll_);
  flush_if_due();
  return words;
}

void Recorder::rest(uint32_t doorbell_rings, size_t words) {
  // Each wake-up may take a processor from a busy service, and a trickle of samples needs no finer clock.
  const bool is_idle = words <= (recording_.catalog.settings.sample_bytes != 0 ? kTrickleOfSamples : 0);
  idle_polls_ = is_idle ? std::min(idle_polls_ + 1, kPollsBeforeIdle) : 0;
  if (words >= kWorthAnotherPoll) return;
  listener_.sleep(doorbell_rings, snapshots_.longest_wait().value_or(
                                      idle_polls_ < kPollsBeforeIdle ? kBusyPollInterval : kIdlePollInterval));
}

// Returns how many words it read.
size_t Recorder::drain_all() {
  const trace::Time previous_poll = std::exchange(last_poll_, recording_.now());
  size_t words = 0;
  for (const auto& process : tree_.running()) words += process->rings().poll();
  if (words != 0 && was_idle_) recording_.writer.tick(previous_poll);
  was_idle_ = words == 0;

  const uint64_t events_before = recording_.writer.event_count();
  for (const auto& process : tree_.running()) process->apply_events();
  if (words != 0) recording_.writer.tick(last_poll_);
  return recording_.writer.event_count() != events_before ? words : 0;  // words behind a gap are not read
}

void Recorder::take_request(TracedProcess& process) {
  const SnapshotRequest& request = *process.request();
  const bool at_exit = trace::ends_process(request.cause);
  process.refresh_thread_names();
  // A child that has made no event yet is unknown so far, and may outlive this process.
  for (const int child : at_exit ? process::children_of(process.pid()) : std::vector<int>()) {
    // Under plain preload, our parent may be one that is waiting for the recorder.
    if (child != getppid() && !snapshots_.is_frozen_copy(child)) listener_.watch(child);
  }
  if (at_exit && holds_last_exit_ && !stop_requested_ && is_last_to_exit(process)) {
    process.hold_exit();
    request_stop();
  }
  if (process.is_left_out()) return process.answer_request();
  // The terminal is the program's while any of its processes runs.
  if (at_exit && listener_.watched().size() == 1) {
    waiting_.emplace(request.cause == trace::SnapshotCause::kExit ? "Taking the snapshot at exit"
                                                                  : "Taking the snapshot of the crash");
    recording_.writer.handle().set_completing(true);
  }
  if (!at_exit || snapshot_at_exit_) return snapshots_.order(process, {request.name, request.cause});

  if (process.pid() == recording_.catalog.processes.front().pid) process.resident().account_now(request.name);
  process.answer_request();
}

// The end of pid 1 is that of every other process.
bool Recorder::is_last_to_exit(const TracedProcess& process) const {
  return process.pid() == 1 || std::ranges::none_of(listener_.watched(), [&](int pid) {
           return pid != process.pid() && process::is_running(pid);
         });
}

void Recorder::flush() {
  recording_.settle_names();
  recording_.await_workers();
  recording_.peaks.write_all();
  recording_.writer.flush();
  recording_.writer.wait_until_written();
}

void Recorder::flush_if_due() {
  if (last_poll_ < next_flush_) return;
  recording_.writer.flush();
  next_flush_ = last_poll_ + kFlushInterval;
}

void Recorder::do_housekeeping(trace::Time now) {
  if (now >= next_resident_sample_) {
    for (const auto& process : tree_.running()) {
      if (process->is_left_out()) continue;
      process->sample_resident_size();
      process->resident().account_if_grown(now);
    }
    // Samples become ever rarer, so that a long run has few.
    next_resident_sample_ = now + std::max(10 * kMillisecond, now / 1000) + tree_.running().size() * kMillisecond;
  }
  if (now >= next_naming_ && recording_.workers.is_idle()) {
    recording_.settle_names();
    next_naming_ = now + std::clamp(now / 16, kShortestNamingInterval, kLongestNamingInterval);
  }
  if (now >= next_housekeeping_) {
    for (const auto& process : tree_.running()) process->refresh_thread_names();
    recording_.peaks.write_settled(now);
    recording_.writer.flush_and_forget();
    tree_.forget_the_ended();
    next_housekeeping_ = now + kHousekeepingInterval;
    if (const std::string failure = recording_.writer.failure(); !failure.empty()) {
      spdlog::warn("cannot write the trace: {}. The program runs on, untraced.", failure);
      request_stop();
    }
    static_assert(TrackedBlock::kMaxNumber < trace::kFirstWalkedNumber);
    constexpr trace::BlockNumber kMargin = 1ULL << 40;  // hours of events
    if (recording_.writer.next_block() > TrackedBlock::kMaxNumber - kMargin && !stop_requested_) {
      spdlog::warn("the recording has used up its numbers for blocks. The program runs on, untraced.");
      request_stop();
    }
  }
}

std::string Recorder::trace_path() { return recording_.writer.handle().path(); }

std::string Recorder::finish() {
  recording_.writer.handle().set_completing(true);
  waiting_.reset();
  const Waiting waiting("Completing the trace");
  for (Notice& notice : listener_.take_notices()) tree_.handle(std::move(notice));
  if (const std::string note = tree_.memory_watch().missing_limit(); !note.empty() && !catalog().processes.empty())
    recording_.catalog.add_note(0, note);
  recording_.settle_names();
  recording_.await_workers();
  recording_.peaks.write_all();
  recording_.writer.tick(recording_.now());
  recording_.writer.finish();
  recording_.writer.handle().set_completing(false);
  tree_.release_exit();
  snapshots_.await_exits();
  const std::string failure = recording_.writer.failure();
  return failure.empty() ? "" : "the trace is incomplete: " + failure;
}

}  // namespace heapscope::record

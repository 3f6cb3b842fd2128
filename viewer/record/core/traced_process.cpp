#include "record/core/traced_process.h"

#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include "process/proc_files.h"
#include "record/core/memory_watch.h"
#include "trace/process_choice.h"

namespace heapscope::record {
namespace {

using protocol::EventTag;

// A thread commits an event a few instructions after taking its sequence number. If it has not done so after this long,
// it has jumped out of a signal handler in between, or a debugger holds it.
constexpr trace::Time kLongestGap = 1'000'000'000;

std::string describe_fault(protocol::Fault fault) {
  switch (fault) {
    case protocol::Fault::kNoMemory:
      return "there was no memory for the tracer's rings or tables, as under a low `ulimit -v`";
    case protocol::Fault::kTooManyThreads:
      return fmt::format("it had more than {} threads at once", protocol::kMaxRings);
    case protocol::Fault::kTooManyModules:
      return fmt::format("it had more than {} libraries loaded at once", protocol::kMaxLoadedModules - 1);
    case protocol::Fault::kNestedTooDeep:
      return "its signal handlers kept interrupting the allocator without returning";
    case protocol::Fault::kForkedMidUpdate:
      return "it was forked while another thread was changing the tracer's tables";
    default:
      return "it overwrote the memory that it shares with the recorder";
  }
}

trace::SnapshotCause cause_of(protocol::SnapshotCause told) {
  if (told == protocol::SnapshotCause::kExit) return trace::SnapshotCause::kExit;
  if (told == protocol::SnapshotCause::kCrash) return trace::SnapshotCause::kCrash;
  return told == protocol::SnapshotCause::kPeak ? trace::SnapshotCause::kPeak : trace::SnapshotCause::kRequest;
}

}  // namespace

TracedProcess::TracedProcess(Recording& recording, Relatives& relatives, int pid, Arrival arrival,
                             trace::ProcessId parent, std::optional<Inheritance> inheritance)
    : recording_(recording),
      relatives_(relatives),
      pid_(pid),
      own_view_of_pid_(arrival.hello.pid),
      serial_(arrival.serial),
      is_left_out_(arrival.is_left_out),
      id_(recording.catalog.processes.size()),
      first_thread_(recording.catalog.threads.size()),
      rings_(std::move(arrival.memory), arrival.hello.first_sequence, recording.stacks,
             [&recording](const RingEvent& event) {
               recording.add_interpreted_frame(event.as<protocol::InterpretedFrame>(),
                                               event.text<protocol::InterpretedFrame>());
             }),
      memory_(inheritance ? std::move(inheritance->memory) : std::make_unique<HeapTracker>(recording)),
      modules_(recording.modules, pid),
      thread_names_(pid, arrival.program, arrival.arguments, arrival.keeps_arguments) {
  if (arrival.program.empty() && !arrival.arguments.empty()) arrival.program = arrival.arguments.front();
  recording.catalog.processes.push_back(
      {pid, parent, std::move(arrival.program), std::move(arrival.arguments), recording.now()});
  if (is_left_out_) recording.catalog.processes[id_].untraced_reason = trace::kLeftOut;
  recording.catalog.threads.push_back({id_, pid});
  memory_->begin(first_thread_, arrival.hello.first_sequence);
  if (arrival.hello.origin != protocol::JoinCause::kExec && !inheritance) memory_->admit_unknown_blocks();
  recording.catalog.processes[id_].attached = arrival.hello.origin == protocol::JoinCause::kAttach ||
                                              (inheritance && recording.catalog.processes[parent].attached);
  if (!inheritance) return;
  recording.catalog.processes[id_].suppressions = recording.catalog.processes[parent].suppressions;
  untraced_reason_ = std::move(inheritance->untraced_reason);
}

void TracedProcess::apply_events() {
  const uint32_t place_before = rings_.next_sequence();
  for (std::span<const RingEvent> events; !(events = rings_.next_events(memory_->blocks())).empty();) {
    while (!(events = events.subspan(memory_->apply(events))).empty()) {
      apply_own(events.front());
      events = events.subspan(1);
    }
  }
  if (rings_.is_overwritten()) report_faults();
  if (!rings_.is_held_up() || rings_.next_sequence() != place_before) {
    held_up_since_.reset();
  } else if (!held_up_since_) {
    held_up_since_ = recording_.now();
  } else if (recording_.now() - *held_up_since_ > kLongestGap) {
    rings_.skip_gap();
  }
}

void TracedProcess::drain() {
  rings_.poll();
  apply_events();
}

void TracedProcess::drain_past_gaps() {
  for (drain(); rings_.is_held_up(); apply_events()) rings_.skip_gap();
}

void TracedProcess::apply_own(const RingEvent& event) {
  switch (event.kind) {
    case EventTag::kThreadStart:
      return start_thread(event);
    case EventTag::kModuleLoad: {
      const auto load = event.as<protocol::ModuleLoad>();
      if (load.index >= protocol::kMaxLoadedModules) return;
      const trace::ModuleId module = modules_.load(load, event.text<protocol::ModuleLoad>());
      for (const std::string& note : modules_.take_notes()) recording_.catalog.add_note(id_, note);
      if (load.id == 0) rings_.header().module_ids[load.index] = module;
      if (load.role == protocol::ModuleRole::kProgram && !is_left_out_) {
        rings_.header().lsan_callbacks = recording_.modules.lsan_callbacks_of(module);
        // An attach would find threads in the middle of the allocator.
        if (!recording_.catalog.processes[id_].attached) modules_.plan_patches(module, rings_.header());
      }
      if (load.role == protocol::ModuleRole::kAllocator) {
        recording_.catalog.edit_process(id_).allocator = modules_.allocator_name();
      }
      return;
    }
    case EventTag::kModuleUnload:
      return modules_.unload(event.as<protocol::ModuleUnload>().index);
    case EventTag::kInterpretedFrame:
      return;  // it was applied when it was read
    case EventTag::kMark:
      return add_mark(std::string(event.text<protocol::Mark>()));
    case EventTag::kTestEdge: {
      if (is_left_out_) return;
      const std::pair<std::string, std::string> lines =
          absl::StrSplit(std::string(event.text<protocol::TestEdge>()), absl::MaxSplits('\n', 1));
      return recording_.catalog.test_edges.push_back(
          {id_, lines.first, event.as<protocol::TestEdge>().begins != 0, recording_.writer.next_block(), lines.second});
    }
    case EventTag::kNote:
      if (is_left_out_) return;
      if (event.as<protocol::Note>().severity == protocol::Severity::kUntraced) {
        untraced_reason_ = event.text<protocol::Note>();
        return;
      }
      if (event.as<protocol::Note>().severity == protocol::Severity::kMissed) {
        missed_ = event.text<protocol::Note>();
        return;
      }
      return recording_.catalog.add_note(id_, event.text<protocol::Note>());
    case EventTag::kLsanSuppressions:
      if (is_left_out_ || recording_.catalog.settings.disregards_lsan) return;
      recording_.catalog.edit_process(id_).suppressions += event.text<protocol::LsanSuppressions>();
      return;
    case EventTag::kExit:
      exit_status_ = event.as<protocol::Exit>().status & 0xff;
      return sample_resident_size();
    case EventTag::kMemoryCall:
      return resident_.count_call(event.as<protocol::MemoryCall>(), event.stack);
    case EventTag::kSync:
      return rings_.reply(event.ring);
    case EventTag::kSnapshot: {
      const auto request = event.as<protocol::Snapshot>();
      snapshot_request_ = {event.ring, std::string(event.text<protocol::Snapshot>()), cause_of(request.cause),
                           request.context};
      has_new_request_ = true;
      return;
    }
    default:
      return apply_family(event);
  }
}

void TracedProcess::apply_family(const RingEvent& event) {
  // From another pid namespace, only the process's own pid can be translated. Its children still join by themselves.
  const auto translate = [&](protocol::Word pid) {
    if (pid == static_cast<protocol::Word>(own_view_of_pid_)) return pid_;
    return own_view_of_pid_ == pid_ && pid <= INT32_MAX ? static_cast<int>(pid) : 0;
  };
  if (event.kind == EventTag::kForkBegin) {
    has_forked_ = true;
    Inheritance inheritance = inheritance_at(event.sequence + 1);
    relatives_.fork_begins(*this, event.as<protocol::ForkBegin>().fork_number, std::move(inheritance));
  } else if (event.kind == EventTag::kForkEnd) {
    const auto [fork_number, child] = event.as<protocol::ForkEnd>();
    if (child == 0) relatives_.fork_failed(*this, fork_number);
    if (const int pid = translate(child)) relatives_.forked(*this, fork_number, pid);
  } else if (event.kind == EventTag::kExec) {
    if (const int pid = translate(event.as<protocol::Exec>().pid)) {
      is_calling_exec_ |= pid == pid_;
      relatives_.exec_begins(*this, pid, std::string(event.text<protocol::Exec>()));
    }
  } else if (event.kind == EventTag::kExecFailed) {
    const int pid = translate(event.as<protocol::ExecFailed>().pid);
    is_calling_exec_ &= pid != pid_;
    relatives_.exec_failed(pid);
  } else if (event.kind == EventTag::kChildEnd) {
    const auto [pid, wait_status] = event.as<protocol::ChildEnd>();
    relatives_.reaped(translate(pid), static_cast<int>(wait_status));
  }
}

void TracedProcess::start_thread(const RingEvent& event) {
  const auto start = event.as<protocol::ThreadStart>();
  const int tid = static_cast<int>(start.tid);
  trace::Catalog& catalog = recording_.catalog;
  // A thread has a second ring for signal handlers that interrupt a hook.
  const auto [last, is_new] = last_thread_at_.try_emplace(start.thread_pointer, first_thread_);
  if (tid == own_view_of_pid_) {
    last->second = first_thread_;
  } else if (is_new || catalog.threads[last->second].tid != tid) {
    last->second = catalog.threads.size();
    catalog.threads.push_back({id_, tid});
  }
  catalog.edit_thread(last->second).name =
      thread_names_.publish(std::string(event.text<protocol::ThreadStart>()), last->second == first_thread_);
  memory_->set_thread(event.ring, last->second);
  if (event.ring >= ring_owners_.size()) ring_owners_.resize(event.ring + 1);
  ++rings_of_thread_[last->second];
  leave_ring(std::exchange(ring_owners_[event.ring], {start.thread_pointer, start.ready_flag, last->second}));
}

// A thread has ended when all its rings have passed to others.
void TracedProcess::leave_ring(const RingOwner& owner) {
  if (!owner.thread || *owner.thread == first_thread_ || --rings_of_thread_[*owner.thread] > 0) return;
  rings_of_thread_.erase(*owner.thread);
  recording_.catalog.edit_thread(*owner.thread).end = recording_.now();
  const auto last = last_thread_at_.find(owner.thread_pointer);
  if (last != last_thread_at_.end() && last->second == *owner.thread) last_thread_at_.erase(last);
}

Inheritance TracedProcess::inheritance_at(uint32_t sequence) const {
  return {memory_->fork(sequence), untraced_reason_};
}

Inheritance TracedProcess::inheritance_now() const {
  Inheritance inheritance = inheritance_at(rings_.next_sequence());
  inheritance.memory->admit_unknown_blocks();
  return inheritance;
}

std::vector<uint64_t> TracedProcess::ready_flags(uint64_t thread_pointer) const {
  std::vector<uint64_t> flags;
  const auto thread = last_thread_at_.find(thread_pointer);
  for (const RingOwner& owner : ring_owners_) {
    if (thread != last_thread_at_.end() && owner.thread == thread->second) flags.push_back(owner.ready_flag);
  }
  return flags;
}

void TracedProcess::identify(process::StoppedThread& thread) const {
  const auto known = last_thread_at_.find(thread.thread_pointer);
  if (thread.tid == 0 && known != last_thread_at_.end()) thread.tid = recording_.catalog.threads[known->second].tid;
  thread.name = thread_names_.publish(process::task_name(pid_, thread.tid), thread.tid == pid_);
}

void TracedProcess::answer_request() {
  const auto request = std::exchange(snapshot_request_, std::nullopt);
  if (request && !held_ring_) rings_.reply(request->ring);
}

void TracedProcess::release_exit() {
  stop_tracing();
  rings_.reply(std::exchange(held_ring_, std::nullopt).value());
}

snapshot::StoppedProcess TracedProcess::outline(process::Memory& memory) const {
  snapshot::StoppedProcess process;
  process.id = id_;
  process.memory = &memory;
  modules_.describe(process);
  // The library lists the memory that it has mapped for itself.
  const auto own =
      memory.read_value<protocol::OwnRegions>(rings_.header().own_regions).value_or(protocol::OwnRegions{});
  Regions regions = memory_->regions();
  for (const auto& range : std::span(own.ranges).first(std::min(own.count, std::size(own.ranges)))) {
    regions.add({range.address, range.address + range.size, snapshot::RegionOwner::kTracer});
  }
  process.regions = regions.by_address();
  process.has_unknown_blocks = memory_->has_unknown_blocks();
  return process;
}

snapshot::StoppedProcess TracedProcess::describe(process::Memory& memory) const {
  snapshot::StoppedProcess process = outline(memory);
  memory_->describe(process);
  return process;
}

uint64_t TracedProcess::likely_blocks(uint64_t anonymous_bytes) const {
  const uint64_t known = memory_->most_blocks(), sample_bytes = recording_.catalog.settings.sample_bytes;
  if (recording_.catalog.processes[id_].attached || (sample_bytes != 0 && memory_->is_forked()))
    return std::max(known, anonymous_bytes / kUsualBlockBytes);
  if (sample_bytes == 0) return known;
  uint64_t blocks = 0;
  memory_->blocks().own().for_each(
      [&](const TrackedBlock& block) { blocks += 1 + sample_bytes / std::max<uint64_t>(block.size(), 1); });
  return std::min(blocks, anonymous_bytes / kSmallestBlockBytes);
}

void TracedProcess::sample_resident_size() {
  resident_.note_size(process::resident_size_of(pid_));
  const uint64_t size = resident_.resident_bytes();
  if (size == 0 || size == std::exchange(last_resident_size_, size)) return;
  recording_.catalog.resident.push_back({id_, recording_.now(), size});
}

void TracedProcess::refresh_thread_names() {
  constexpr size_t kMaxRefreshed = 256;
  if (own_view_of_pid_ != pid_ || ring_owners_.size() > kMaxRefreshed) return;
  for (const RingOwner& owner : ring_owners_) {
    if (!owner.thread) continue;
    const trace::Thread& thread = recording_.catalog.threads[*owner.thread];
    std::string name = thread_names_.publish(process::task_name(pid_, thread.tid), thread.tid == pid_);
    if (!name.empty() && name != thread.name) recording_.catalog.edit_thread(*owner.thread).name = std::move(name);
  }
}

void TracedProcess::add_mark(std::string name) {
  const trace::Time now = recording_.now();
  recording_.writer.tick(now);
  recording_.catalog.marks.push_back(
      {id_, std::move(name), now, recording_.writer.event_count(), recording_.writer.next_block()});
}

void TracedProcess::stop_tracing() {
  is_stopped_ = true;
  rings_.header().stop = 1;
}

void TracedProcess::report_faults() {
  const protocol::ProcessHeader& header = rings_.header();
  const bool is_overwritten = rings_.is_overwritten() || (header.stop != 0 && !is_stopped_);
  const protocol::Fault fault = is_overwritten ? protocol::Fault::kOverwritten : header.fault.load();
  if (fault == protocol::Fault::kNone || !recording_.catalog.processes[id_].fault.empty()) return;
  recording_.catalog.edit_process(id_).fault = describe_fault(fault);
  stop_tracing();
}

void TracedProcess::finish() {
  drain_past_gaps();
  report_faults();
  trace::Process& process = recording_.catalog.edit_process(id_);
  process.end = recording_.now();
  if (process.fault.empty()) process.fault = missed_;
  if (!untraced_reason_.empty() && !memory_->has_allocated()) {
    process.untraced_reason = untraced_reason_;
  } else if (!untraced_reason_.empty()) {
    recording_.catalog.add_note(id_, untraced_reason_ + std::string(trace::kPartlySeen));
  }
  rings_of_thread_.try_emplace(first_thread_);
  for (const auto& [thread, rings] : rings_of_thread_) recording_.catalog.edit_thread(thread).end = process.end;
  recording_.peaks.write_those_of(id_);
  recording_.writer.end_process(id_);
  if (is_stopped_) rings_.give_memory_back();
}

}  // namespace heapscope::record

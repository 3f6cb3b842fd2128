#include "trace/writing_thread.h"

#include <csignal>

#include "trace/snapshot_codec.h"
#include "trace/stack_codec.h"

namespace heapscope::trace {
namespace {

// Enough for the events that arrive while a chunk is compressed.
constexpr size_t kMostQueuedBytes = 24 << 20;

size_t bytes_of_job(const WriteJob& job) {
  size_t bytes = kBatchEvents * sizeof(RawEvent);
  if (job.snapshot) bytes += job.snapshot->blocks.size() * sizeof(Block) + job.snapshot->edges.size() * sizeof(Edge);
  return bytes;
}

// The thread starts with every signal blocked: none meant for the program's main thread lands on it, and a closed pipe
// or a limit on file size fails a write instead of ending the program.
std::thread start_without_signals(const std::function<void()>& work) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  std::thread thread(work);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return thread;
}

}  // namespace

WritingThread::WritingThread(Descriptor file)
    : output_(std::move(file)), thread_(start_without_signals([this] { run(); })) {}

WritingThread::~WritingThread() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  submitted_.notify_one();
  thread_.join();
}

void WritingThread::submit(WriteJob job) {
  {
    std::unique_lock lock(mutex_);
    completed_.wait(lock, [&] { return queued_bytes_ < kMostQueuedBytes; });
    queued_bytes_ += bytes_of_job(job);
    jobs_.push_back(std::move(job));
  }
  submitted_.notify_one();
}

std::unique_ptr<RawEvent[]> WritingThread::spare_buffer() {
  const std::lock_guard lock(mutex_);
  if (spare_buffers_.empty()) return std::make_unique_for_overwrite<RawEvent[]>(kBatchEvents);
  std::unique_ptr<RawEvent[]> buffer = std::move(spare_buffers_.back());
  spare_buffers_.pop_back();
  return buffer;
}

void WritingThread::wait_until_written() {
  std::unique_lock lock(mutex_);
  completed_.wait(lock, [&] { return jobs_.empty(); });
}

std::string WritingThread::failure() const {
  const std::lock_guard lock(mutex_);
  return failure_;
}

void WritingThread::run() {
  std::string failure;
  std::unique_lock lock(mutex_);
  while (true) {
    submitted_.wait(lock, [&] { return stopping_ || !jobs_.empty(); });
    if (jobs_.empty()) return;
    WriteJob& job = jobs_.front();
    lock.unlock();
    try {
      if (failure.empty()) encode_events(job);
      if (failure.empty() && !job.ticks.empty()) write_chunks(job);
    } catch (const std::exception& error) {
      failure = error.what();
    }
    const size_t bytes = bytes_of_job(job);
    job.snapshot.reset();

    lock.lock();
    failure_ = failure;
    queued_bytes_ -= bytes;
    if (job.events) spare_buffers_.push_back(std::move(job.events));
    jobs_.pop_front();
    completed_.notify_one();
  }
}

void WritingThread::encode_events(const WriteJob& job) {
  types_.assign(job.names.empty() ? 0 : job.end_block - job.first_block, 0);
  for (const BlockName& name : job.names) {
    if (name.block >= job.first_block) {
      types_.at(name.block - job.first_block) = name.type;
    } else {
      late_names_.push_back(name);
    }
  }
  const std::span<const RawEvent> events(job.events.get(), job.event_count);
  tally_.add_threads(job.new_threads);
  tally_.add(events);
  encoder_.add(events, types_);
}

void WritingThread::write_chunks(const WriteJob& job) {
  if (job.catalog) output_.append(*job.catalog);
  if (!job.stacks.empty()) output_.append(encode_stacks(stacks_written_, job.stacks));
  stacks_written_ += job.stacks.size();
  if (!late_names_.empty()) output_.append(encode_late_names(late_names_));
  late_names_.clear();
  if (job.ticks.size() > 1) {
    Chunk chunk = encoder_.finish_chunk(job.ticks);
    chunk.head = write_record(tally_.summarise(job.ticks));
    output_.append(chunk);
  }
  if (job.snapshot) encode_snapshot(*job.snapshot, [&](const Chunk& chunk) { output_.append(chunk); });
  if (job.ends_trace) output_.append({ChunkKind::kEnd});
}

}  // namespace heapscope::trace

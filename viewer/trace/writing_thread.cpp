#include "trace/writing_thread.h"

#include <csignal>

namespace heapscope::trace {
namespace {

constexpr size_t kMostQueuedBytes = 24 << 20;

size_t bytes_of_job(const WriteJob& job) {
  // A snapshot is compressed already, and must not hold up the events behind it.
  const auto* chunks = std::get_if<std::vector<Chunk>>(&job);
  if (chunks == nullptr) return 0;
  size_t bytes = sizeof job;
  for (const Chunk& chunk : *chunks) {
    for (const std::string& column : chunk.columns) bytes += column.size();
  }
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

WritingThread::WritingThread(Descriptor file, uint64_t keep)
    : file_(std::move(file), keep), thread_(start_without_signals([this] { run(); })) {}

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

void WritingThread::wait_until_written() {
  std::unique_lock lock(mutex_);
  completed_.wait(lock, [&] { return jobs_.empty(); });
}

std::string WritingThread::failure() const {
  const std::lock_guard lock(mutex_);
  return failure_;
}

std::vector<SnapshotInfo> WritingThread::take_refused_snapshots() {
  const std::lock_guard lock(mutex_);
  return std::exchange(refused_, {});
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
      if (failure.empty()) write(job);
    } catch (const std::exception& error) {
      failure = error.what();
    }
    const size_t bytes = bytes_of_job(job);
    job = EndOfTrace();  // frees it outside the lock

    lock.lock();
    failure_ = failure;
    queued_bytes_ -= bytes;
    jobs_.pop_front();
    completed_.notify_all();
  }
}

void WritingThread::write(const WriteJob& job) {
  if (const auto* chunks = std::get_if<std::vector<Chunk>>(&job)) {
    std::vector<PackedChunk> packed;
    for (const Chunk& chunk : *chunks) packed.emplace_back(chunk.kind, pack_payload(chunk));
    file_.append(packed);
  } else if (const auto* snapshot = std::get_if<PackedSnapshot>(&job)) {
    if (file_.append_snapshot(snapshot->payloads, ends_process(snapshot->info.cause))) return;
    const std::lock_guard lock(mutex_);
    refused_.push_back(snapshot->info);
  } else {
    file_.finish();
  }
}

}  // namespace heapscope::trace

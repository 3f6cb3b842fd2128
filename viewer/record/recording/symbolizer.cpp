#include "record/recording/symbolizer.h"

#include <sys/stat.h>

#include <algorithm>
#include <utility>

#include "protocol/events.h"
#include "symbols/swift_demangler.h"

namespace heapscope::record {

Symbolizer::Symbolizer(trace::Catalog& catalog) : catalog_(catalog), worker_([this] { work(); }) {}

Symbolizer::~Symbolizer() {
  {
    const std::lock_guard lock(mutex_);
    is_closing_ = true;
  }
  changed_.notify_all();
  worker_.join();
}

trace::ModuleId Symbolizer::add_module(Descriptor file, const std::string& path) {
  struct stat status = {};
  fstat(file.get(), &status);
  if (modules_.size() > protocol::kMaxModuleId) return 0;
  const auto [entry, is_new] = module_ids_.try_emplace(
      {path, status.st_dev, status.st_ino, status.st_mtim.tv_sec, status.st_mtim.tv_nsec}, modules_.size());
  if (is_new) {
    symbols::offer_swift_runtime(path);
    modules_.push_back(files_.emplace_back(std::make_unique<symbols::ModuleFile>(std::move(file), path)).get());
    catalog_.modules.push_back({path, modules_.back()->build_id()});
  }
  return entry->second;
}

void Symbolizer::exchange() {
  if (jobs_out_ == 0 && frames_handed_over_ == catalog_.frames.size()) return;
  std::vector<Job> done;
  {
    const std::lock_guard lock(mutex_);
    for (; frames_handed_over_ < catalog_.frames.size(); ++frames_handed_over_) {
      const trace::Frame& frame = catalog_.frames[frames_handed_over_];
      if (frame.module == 0) continue;
      waiting_.push_back({static_cast<trace::FrameId>(frames_handed_over_), modules_[frame.module], frame.offset});
      ++jobs_out_;
    }
    done.swap(done_);
  }
  changed_.notify_all();
  jobs_out_ -= done.size();
  for (const Job& job : done) {
    for (const symbols::SourceLocation& location : job.locations) {
      const trace::Location named = {catalog_.intern(location.function), catalog_.intern(location.file), location.line};
      catalog_.edit_frame(job.frame).locations.push_back(named);
    }
  }
}

void Symbolizer::finish() {
  for (exchange(); jobs_out_ != 0; exchange()) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return !done_.empty(); });
  }
}

void Symbolizer::work() {
  std::unique_lock lock(mutex_);
  for (;;) {
    changed_.wait(lock, [&] { return is_closing_ || !waiting_.empty(); });
    if (is_closing_) return;
    std::vector<Job> jobs = std::exchange(waiting_, {});
    lock.unlock();
    for (Job& job : jobs) job.locations = job.module->locate(job.offset);
    lock.lock();
    std::move(jobs.begin(), jobs.end(), std::back_inserter(done_));
    changed_.notify_all();
  }
}

}  // namespace heapscope::record

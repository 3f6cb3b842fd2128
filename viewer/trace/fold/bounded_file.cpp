#include "trace/fold/bounded_file.h"

#include <sys/stat.h>
#include <sys/statvfs.h>

#include <algorithm>
#include <future>
#include <optional>

#include "support/error.h"
#include "support/units.h"
#include "trace/file/end_mark.h"
#include "trace/fold/fold.h"

namespace heapscope::trace {
namespace {

constexpr uint64_t kDiskMargin = 32 << 10;  // for the end mark, and for the file system's rounding to blocks

bool is_regular(const Descriptor& file) {
  struct stat status {};
  return fstat(file.get(), &status) == 0 && S_ISREG(status.st_mode);
}

}  // namespace

uint64_t default_keep(const Descriptor& file) {
  constexpr uint64_t kUsualKeep = 4'000'000'000;
  struct statvfs disk {};
  if (fstatvfs(file.get(), &disk) != 0 || disk.f_blocks == 0) return kUsualKeep;
  return std::clamp<uint64_t>(disk.f_bavail * disk.f_frsize / 2, kLeastKeep, kUsualKeep);
}

// Of the room beside the old file, two thirds are for the folded copy. What is appended meanwhile ends up in both
// files, so that may be a sixth.
class BoundedFile::Fold {
 public:
  Fold(TraceHandle& handle, const std::atomic<uint64_t>& written, uint64_t room)
      : successor_(handle),
        output_(successor_.duplicate()),
        size_limit_(written + room / 6),
        work_(std::async(std::launch::async, [this, &handle, &written, size = written.load(), room] {
          trace_.emplace(ChunkInput(handle.path(), handle.reopen_for_reading(), size));
          copied_ = trace_->last_chunk;
          if (!fold(*trace_, room / 3 * 2, output_, stop_.get_token())) return;
          // Should the machine go down after the renaming, the new file must not be less than the old one was.
          fdatasync(output_.file().get());
          copy_up_to(written);
        })) {}
  ~Fold() { stop_.request_stop(); }

  uint64_t size_limit() const { return size_limit_; }  // of the old file
  bool is_ready() const { return work_.wait_for(std::chrono::seconds(0)) == std::future_status::ready; }

  ChunkOutput complete(TraceHandle& handle, uint64_t size) {
    work_.get();
    copy_up_to(size);
    handle.replace_with(successor_);
    return std::move(output_);
  }

 private:
  void copy_up_to(uint64_t end) {
    copied_ = trace_->input.scan_after(copied_, end, [&](const ChunkPlace& place, std::string_view payload) {
      output_.append_payload(place.header.kind, payload);
    });
  }

  TraceHandle::Successor successor_;
  ChunkOutput output_;
  const uint64_t size_limit_;
  std::optional<TraceIndex> trace_;
  ChunkPlace copied_;  // the last chunk of the old file that the new one stands for
  std::stop_source stop_;
  std::future<void> work_;  // last, since its thread uses the others until it is destroyed
};

BoundedFile::BoundedFile(Descriptor file, uint64_t keep)
    : handle_(file), output_(std::move(file)), keep_(is_regular(output_.file()) ? keep : UINT64_MAX) {}

BoundedFile::~BoundedFile() = default;

void BoundedFile::start_fold() try {
  fold_ = std::make_unique<Fold>(handle_, written_, keep_ - kDiskMargin - output_.size());
} catch (const std::exception& error) {
  why_unfoldable_ = error.what();
}

void BoundedFile::complete_fold() {
  try {
    output_ = fold_->complete(handle_, output_.size());
    written_ = size_after_fold_ = output_.size();
  } catch (const std::exception& error) {
    why_unfoldable_ = error.what();
  }
  fold_.reset();
}

bool BoundedFile::append_within(std::span<const PackedChunk> chunks, uint64_t limit) {
  uint64_t bytes = 0;
  for (const auto& [kind, payload] : chunks) bytes += sizeof(ChunkHeader) + payload.size();
  const auto must_complete = [&] {
    return fold_ && (fold_->is_ready() || output_.size() + bytes > fold_->size_limit());
  };
  if (must_complete()) complete_fold();
  const bool has_grown = output_.size() > size_after_fold_ + keep_ / 20;
  if (!fold_ && why_unfoldable_.empty() && has_grown && output_.size() + bytes > keep_ / 2) start_fold();
  if (must_complete()) complete_fold();

  if (output_.size() + bytes > limit) return false;
  for (const auto& [kind, payload] : chunks) output_.append_payload(kind, payload);
  written_ = output_.size();
  return true;
}

void BoundedFile::append(std::span<const PackedChunk> chunks) {
  if (append_within(chunks, keep_ - kDiskMargin)) return;
  const std::string reason =
      fmt::format("it has reached its limit of {} and cannot be shortened, since {}; record with a larger --keep",
                  format_size(keep_), why_unfoldable_.empty() ? "too much came at once" : why_unfoldable_);
  finish(reason);
  throw Error("{}", reason);
}

// Unless it may be the last, a snapshot has to leave room for the next fold.
bool BoundedFile::append_snapshot(std::span<const PackedChunk> chunks, bool may_be_last) {
  return append_within(chunks, may_be_last ? keep_ - 2 * kDiskMargin : keep_ / 3 * 2);
}

void BoundedFile::finish(const std::string& early_reason) {
  fold_.reset();
  output_.append({ChunkKind::kEnd, write_record(EndMark{early_reason})});
}

}  // namespace heapscope::trace

#include "trace/digest.h"

#include <sys/mman.h>

#include "support/error.h"
#include "trace/fold/fold.h"

namespace heapscope::trace {

void Digest::replace_by_digest_of(const Reader& trace) {
  ChunkOutput copy{Descriptor(memfd_create("digest", MFD_CLOEXEC))};
  if (!copy.file()) throw Error("cannot make a file in memory: {}", errno_text());
  write_digest(trace.index(), copy);
  reader_.emplace(fmt::format("/proc/self/fd/{}", copy.file().get()));
  copy_ = std::move(copy);
}

const Reader& Digest::catch_up_with(const Reader& trace) {
  const TraceIndex& index = trace.index();
  const uint64_t checksum = index.checkpoint_chunk.value_or(ChunkPlace{}).header.checksum;
  if (!reader_ || checksum != checkpoint_checksum_) {
    replace_by_digest_of(trace);
    copied_ = index.last_chunk;
    checkpoint_checksum_ = checksum;
  }
  copied_ = index.input.scan_after(
      copied_, index.last_chunk.end(),
      [&](const ChunkPlace& place, std::string_view payload) { copy_->append_payload(place.header.kind, payload); });
  reader_->update();
  if (reader_->kept_events() > most_events_) replace_by_digest_of(*reader_);
  return *reader_;
}

}  // namespace heapscope::trace

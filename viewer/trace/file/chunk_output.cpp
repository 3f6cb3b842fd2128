#include "trace/file/chunk_output.h"

#include <cerrno>
#include <string>

#include "support/error.h"

namespace heapscope::trace {

void ChunkOutput::append_payload(ChunkKind kind, std::string_view payload) {
  if (payload.size() > UINT32_MAX) throw Error("a chunk is larger than 4 GiB");
  std::string bytes;
  if (size_ == 0) {
    bytes.append(kMagic).append(reinterpret_cast<const char*>(&version_), sizeof version_);
  }
  checksum_ = chunk_checksum(checksum_, kind, payload);
  const ChunkHeader header{kind, static_cast<uint32_t>(payload.size()), checksum_};
  bytes.append(reinterpret_cast<const char*>(&header), sizeof header).append(payload);
  size_ += bytes.size();

  for (std::string_view left = bytes; !left.empty();) {
    const ssize_t written = write(file_.get(), left.data(), left.size());
    if (written >= 0) {
      left.remove_prefix(written);
    } else if (errno != EINTR) {
      throw Error("{}", errno_text());
    }
  }
}

}  // namespace heapscope::trace

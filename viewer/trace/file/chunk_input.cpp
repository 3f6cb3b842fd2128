#include "trace/file/chunk_input.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <protozero/exception.hpp>

#include <cerrno>

#include "support/error.h"

namespace heapscope::trace {
namespace {

// A recorder locks its trace while it completes it, which under plain preload is just after the program has ended.
void await_recorder(const Descriptor& file) {
  constexpr int kLongestWaitMilliseconds = 10'000;
  for (int waited = 0; waited < kLongestWaitMilliseconds; ++waited) {
    if (flock(file.get(), LOCK_SH | LOCK_NB) == 0 || errno != EWOULDBLOCK) break;
    usleep(1000);
  }
  flock(file.get(), LOCK_UN);
}

// A recorder holds this other kind of lock for as long as it lives.
bool has_recorder(const Descriptor& file) {
  struct flock lock = {.l_type = F_RDLCK};
  return fcntl(file.get(), F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

}  // namespace

// Without O_NONBLOCK, opening a named pipe would wait for a writer.
ChunkInput::ChunkInput(std::string path)
    : path_(std::move(path)), file_(open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (file_) await_recorder(file_);
  has_recorder_ = file_ && has_recorder(file_);
  struct stat status {};
  if (!file_ || fstat(file_.get(), &status) != 0) throw Error("cannot open {}: {}", path_, errno_text());
  if (S_ISDIR(status.st_mode)) throw Error("{} is not a heapscope trace: it is a folder", path_);
  if (!S_ISREG(status.st_mode)) throw Error("cannot read {}: a trace has to be a regular file", path_);
  size_ = status.st_size;
  if (size_ == 0) throw Error("{} is not a heapscope trace: it is empty", path_);

  FileHeader header{};
  if (!read_at(0, &header, sizeof header) || std::string_view(header.magic, sizeof header.magic) != kMagic) {
    throw Error("{} is not a heapscope trace: it has no trace header at offset 0", path_);
  }
  version_ = header.version;
  if (version_ < kOldestFormatVersion || version_ > kFormatVersion) {
    throw Error("{} has trace format version {}, and heapscope {} reads versions {} to {}{}", path_, version_,
                HEAPSCOPE_VERSION, kOldestFormatVersion, kFormatVersion,
                version_ > kFormatVersion ? ": use a newer heapscope" : "");
  }
}

ChunkInput::Stop ChunkInput::scan(const std::function<void(const ChunkPlace&, std::string_view)>& visit) const {
  const auto ends_early = [&](std::string reason) {
    return Stop{has_recorder_ ? "the trace is still being written" : std::move(reason), has_recorder_};
  };
  std::string payload;
  for (ChunkPlace place{.offset = sizeof(FileHeader)};;) {
    if (place.offset == size_) {
      return ends_early(
          fmt::format("the trace stops at offset {} without an end mark: it is still being written, or was cut short",
                      place.offset));
    }
    const uint64_t payload_offset = place.offset + sizeof(ChunkHeader);
    if (!read_at(place.offset, &place.header, sizeof place.header) ||
        payload_offset + place.header.payload_size > size_) {
      return ends_early(fmt::format("the trace is cut short in the chunk at offset {}", place.offset));
    }
    if (!read_payload(place, payload)) return {fmt::format("the trace is damaged at offset {}", place.offset)};
    blame(place, [&] { visit(place, payload); });

    place.offset = payload_offset + payload.size();
    place.previous_checksum = place.header.checksum;
    if (place.header.kind != ChunkKind::kEnd) continue;
    return {place.offset == size_ ? "" : fmt::format("other data follows the trace at offset {}", place.offset)};
  }
}

void ChunkInput::read(const ChunkPlace& place, const std::function<void(const Chunk&)>& visit) const {
  std::string payload;
  if (!read_payload(place, payload)) throw Error("{} changed at offset {} while it was read", path_, place.offset);
  blame(place, [&] { visit(unpack_payload(place.header.kind, payload)); });
}

bool ChunkInput::read_at(uint64_t offset, void* buffer, size_t size) const {
  for (size_t done = 0; done < size;) {
    const ssize_t got = pread(file_.get(), static_cast<char*>(buffer) + done, size - done, offset + done);
    if (got == 0) return false;
    if (got > 0) {
      done += got;
    } else if (errno != EINTR) {
      throw Error("cannot read {} at offset {}: {}", path_, offset, errno_text());
    }
  }
  return true;
}

bool ChunkInput::read_payload(const ChunkPlace& place, std::string& payload) const {
  payload.resize(place.header.payload_size);
  return read_at(place.offset + sizeof(ChunkHeader), payload.data(), payload.size()) &&
         chunk_checksum(place.previous_checksum, place.header.kind, payload) == place.header.checksum;
}

void ChunkInput::blame(const ChunkPlace& place, const std::function<void()>& work) const {
  try {
    work();
  } catch (const Malformed& fault) {
    throw Error("{} is malformed at offset {}: {}", path_, place.offset, fault.what());
  } catch (const protozero::exception&) {
    throw Error("{} is malformed at offset {}: a value that does not decode", path_, place.offset);
  }
}

}  // namespace heapscope::trace

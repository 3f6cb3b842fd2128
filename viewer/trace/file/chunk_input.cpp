#include "trace/file/chunk_input.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <protozero/exception.hpp>

#include <algorithm>
#include <cerrno>
#include <future>

#include "support/error.h"
#include "trace/file/end_mark.h"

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

ChunkInput::ChunkInput(std::string path) : path_(std::move(path)) {
  struct stat status {};
  // A recorder that folds its trace puts a new file in its place, and its locks move there.
  for (int tries = 0; tries < 3 && status.st_nlink == 0; ++tries) {
    file_ = open_for_reading(path_);
    if (file_) await_recorder(file_);
    has_recorder_ = file_ && has_recorder(file_);
    if (!file_ || fstat(file_.get(), &status) != 0) throw Error("cannot open {}: {}", path_, errno_text());
  }
  if (S_ISDIR(status.st_mode)) throw Error("{} is not a heapscope trace: it is a folder", path_);
  if (!S_ISREG(status.st_mode)) throw Error("cannot read {}: a trace has to be a regular file", path_);
  size_ = status.st_size;
  if (size_ == 0) throw Error("{} is not a heapscope trace: it is empty", path_);
  read_file_header();
}

ChunkInput::ChunkInput(std::string path, Descriptor file, uint64_t size)
    : path_(std::move(path)), file_(std::move(file)), has_recorder_(true), size_(size) {
  read_file_header();
}

void ChunkInput::read_file_header() {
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

bool ChunkInput::look_again() {
  await_recorder(file_);
  has_recorder_ = has_recorder(file_);
  struct stat own {
  }, named{};
  if (fstat(file_.get(), &own) != 0 || stat(path_.c_str(), &named) != 0 || own.st_dev != named.st_dev ||
      own.st_ino != named.st_ino || static_cast<uint64_t>(own.st_size) < size_)
    return false;
  size_ = own.st_size;
  return true;
}

ChunkInput::Stop ChunkInput::skim(const Visitor& visit) const {
  // A crash or a full disk damages the end, and verifying this much takes no time that anyone would notice.
  constexpr uint64_t kVerifiedBytes = 64 << 20;
  return scan(visit, kFirstPlace, size_, size_ - std::min(size_, kVerifiedBytes));
}

ChunkPlace ChunkInput::scan_after(ChunkPlace last, uint64_t end, const Visitor& visit) const {
  const auto visit_and_note = [&](const ChunkPlace& place, std::string_view payload) { visit(last = place, payload); };
  scan(visit_and_note, after(last), end, 0);
  if (last.end() != end) throw Error("{} is damaged at offset {}", path_, last.end());
  return last;
}

bool ChunkInput::skim_payload(const ChunkPlace& place, std::string& payload) const {
  payload.clear();
  if (is_part(place.header.kind)) return true;
  if (place.header.kind != ChunkKind::kEvents) return false;
  constexpr size_t kUsualHead = 4096;
  payload.resize(std::min<size_t>(place.header.payload_size, kUsualHead));
  if (!read_at(place.offset + sizeof(ChunkHeader), payload.data(), payload.size())) return false;
  payload.resize(verified_head_size(payload));
  return !payload.empty();
}

ChunkInput::Stop ChunkInput::scan(const Visitor& visit, ChunkPlace place, uint64_t end, uint64_t skimmed_end) const {
  const auto ends_early = [&](std::string reason) {
    return Stop{has_recorder_ ? "the trace is still being written" : std::move(reason), has_recorder_};
  };
  std::string payload;
  while (true) {
    if (place.offset == end) {
      return ends_early(
          fmt::format("the trace stops at offset {} without an end mark: it is still being written, or was cut short",
                      place.offset));
    }
    if (!read_at(place.offset, &place.header, sizeof place.header) || place.end() > end) {
      return ends_early(fmt::format("the trace is cut short in the chunk at offset {}", place.offset));
    }
    const bool is_skimmed = place.end() <= skimmed_end && skim_payload(place, payload);
    if (!is_skimmed && !read_payload(place, payload))
      return {fmt::format("the trace is damaged at offset {}", place.offset)};
    blame(place, [&] { visit(place, payload); });

    place.offset = place.end();
    place.previous_checksum = place.header.checksum;
    if (place.header.kind != ChunkKind::kEnd) continue;
    if (place.offset != end) return {fmt::format("other data follows the trace at offset {}", place.offset)};
    Stop stop;
    blame(place, [&] { stop.reason = read_record<EndMark>(head_of_payload(payload)).early_reason; });
    return stop;
  }
}

std::string ChunkInput::payload(const ChunkPlace& place) const {
  std::string payload;
  if (read_payload(place, payload)) return payload;
  throw Error(
      "{} changed at offset {} while it was read, or is damaged there; the bytes before that offset are a trace", path_,
      place.offset);
}

Chunk ChunkInput::unpack(const ChunkPlace& place) const {
  const std::string bytes = payload(place);
  Chunk chunk;
  blame(place, [&] { chunk = unpack_payload(place.header.kind, bytes); });
  return chunk;
}

void ChunkInput::read(const ChunkPlace& place, const std::function<void(const Chunk&)>& visit) const {
  blame(place, [&] { visit(unpack(place)); });
}

void ChunkInput::read_ahead(std::span<const ChunkPlace> places, const std::function<bool(const Chunk&)>& is_last,
                            const std::function<bool(const Chunk&)>& visit) const {
  constexpr size_t kWorthThread = 16 << 10;
  std::future<Chunk> next;
  for (bool goes_on = true; goes_on && !places.empty(); places = places.subspan(1)) {
    const Chunk chunk = next.valid() ? next.get() : unpack(places[0]);
    blame(places[0], [&] { goes_on = !is_last(chunk); });
    if (goes_on && places.size() > 1 && places[1].header.payload_size >= kWorthThread)
      next = std::async([this, place = places[1]] { return unpack(place); });
    blame(places[0], [&] { goes_on &= visit(chunk); });
  }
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

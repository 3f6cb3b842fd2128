#include "process/core/unpacking.h"

#include <elf.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <zstd.h>

#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <memory>
#include <span>
#include <vector>

#include "support/error.h"
#include "support/progress.h"
#include "support/range_set.h"

namespace heapscope::process {
namespace {

bool starts_like_core(std::span<const char> bytes) {
  Elf64_Ehdr header;
  if (bytes.size() < sizeof header) return false;
  std::memcpy(&header, bytes.data(), sizeof header);
  return std::memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 && header.e_type == ET_CORE;
}

bool is_plain_core(const Descriptor& file) {
  char start[sizeof(Elf64_Ehdr)];
  return pread(file.get(), start, sizeof start, 0) == sizeof start && starts_like_core(start);
}

class ZstdStream {
 public:
  explicit ZstdStream(const Descriptor& file) : file_(file) {}

  // Fills the buffer, unless the stream ends or is damaged. Returns the part that it filled.
  std::span<char> read(std::span<char> into) {
    ZSTD_outBuffer output = {into.data(), into.size(), 0};
    while (output.pos < output.size && ZSTD_isError(status_) == 0) {
      if (input_.pos == input_.size) refill();
      if (input_.size == 0 && status_ == 0) break;
      const size_t before = output.pos;
      status_ = ZSTD_decompressStream(context_.get(), &output, &input_);
      if (input_.size == 0 && output.pos == before) break;
    }
    return into.first(output.pos);
  }

  bool is_at_end_of_frame() const { return status_ == 0; }
  uint64_t packed_bytes_read() const { return offset_; }

 private:
  void refill() {
    const ssize_t size = pread(file_.get(), packed_.data(), packed_.size(), static_cast<off_t>(offset_));
    input_ = {packed_.data(), static_cast<size_t>(std::max<ssize_t>(size, 0)), 0};
    offset_ += input_.size;
  }

  const Descriptor& file_;
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
  std::vector<char> packed_ = std::vector<char>(ZSTD_DStreamInSize());
  ZSTD_inBuffer input_ = {};
  uint64_t offset_ = 0;
  size_t status_ = 0;
};

bool is_packed_core(const Descriptor& file) {
  char start[sizeof(Elf64_Ehdr)];
  return starts_like_core(ZstdStream(file).read(start));
}

// A file without a name that is written from start to end, with holes for pages of zeros.
class SparseFile {
 public:
  explicit SparseFile(const std::string& purpose) : purpose_(purpose) {
    // Not /tmp, which is often in memory.
    const char* chosen = std::getenv("TMPDIR");
    folder_ = chosen != nullptr && *chosen != '\0' ? chosen : "/var/tmp";
    file_ = Descriptor(open(folder_.c_str(), O_TMPFILE | O_RDWR | O_EXCL | O_CLOEXEC, 0600));
    struct statvfs disk = {};
    if (!file_ || fstatvfs(file_.get(), &disk) != 0) fail(errno_text());
    // A small stream can unpack to any size, and other programs need the disk too.
    room_ = disk.f_bavail * disk.f_frsize / 10 * 9;
  }

  void append(std::span<const char> bytes) {
    static constexpr char kZeros[kPageSize] = {};
    std::vector<Range> parts;
    for (uint64_t at = 0; at < bytes.size(); at += kPageSize) {
      const Range page = {at, std::min<uint64_t>(at + kPageSize, bytes.size())};
      if (std::memcmp(&bytes[at], kZeros, page.size()) != 0) append_range(parts, page);
    }
    for (const Range part : parts) {
      errno = ENOSPC;  // also what a short write means
      if (part.size() > room_ || pwrite(file_.get(), &bytes[part.begin], part.size(),
                                        static_cast<off_t>(size_ + part.begin)) != static_cast<ssize_t>(part.size())) {
        fail(errno_text());
      }
      room_ -= part.size();
    }
    size_ += bytes.size();
  }

  Descriptor finish() && {
    if (ftruncate(file_.get(), static_cast<off_t>(size_)) != 0) fail(errno_text());
    return std::move(file_);
  }

 private:
  [[noreturn]] void fail(const std::string& cause) const {
    throw Error("cannot unpack {} in {}: {}; set TMPDIR to another folder", purpose_, folder_, cause);
  }

  std::string purpose_, folder_;
  Descriptor file_;
  uint64_t size_ = 0, room_ = 0;
};

}  // namespace

bool is_core_file(const std::string& path) {
  if (std::error_code missing; !std::filesystem::is_regular_file(path, missing)) return false;
  const Descriptor file = open_for_reading(path);
  return is_plain_core(file) || is_packed_core(file);
}

UnpackedCore::UnpackedCore(const std::string& path) : file(open_for_reading(path)) {
  struct stat status = {};
  if (!file || fstat(file.get(), &status) != 0) throw Error("cannot read {}: {}", path, errno_text());
  if (!S_ISREG(status.st_mode)) throw Error("{} is not a regular file, as a core has to be", path);
  if (is_plain_core(file)) return;
  if (!is_packed_core(file)) throw Error("{} is not a core file, plain or compressed with zstd", path);

  ZstdStream stream(file);
  SparseFile unpacked(path);
  Progress progress("Unpacking the core", status.st_size);
  std::vector<char> buffer(64 * kPageSize);
  for (std::span<char> piece; !(piece = stream.read(buffer)).empty();) {
    unpacked.append(piece);
    progress.update(stream.packed_bytes_read());
  }
  is_damaged = !stream.is_at_end_of_frame();
  file = std::move(unpacked).finish();
}

}  // namespace heapscope::process

#include "trace/file/compression.h"

#include <zstd.h>

#include <algorithm>
#include <array>
#include <memory>

#include "support/error.h"
#include "trace/file/column.h"
#include "trace/file/format.h"

namespace heapscope::trace {
namespace {

constexpr int kQuickLevel = 1, kUsualLevel = 3, kThoroughLevel = 6;
// What shrinks this much consists of long repeats. A thorough search for those is quick, and saves another third.
constexpr size_t kRatioOfRepetitive = 16;
constexpr size_t kPlanes = 3;

// The other two parameters are those of the level, where they are 0.
std::string make_frame(std::string_view bytes, int level, int hash_log = 0, int shortest_match = 0) {
  thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
  const size_t bound = ZSTD_compressBound(bytes.size());
  const auto frame = std::make_unique_for_overwrite<char[]>(bound);
  ZSTD_CCtx_reset(context.get(), ZSTD_reset_session_only);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, level);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_hashLog, hash_log);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_minMatch, shortest_match);
  const size_t size = ZSTD_compress2(context.get(), frame.get(), bound, bytes.data(), bytes.size());
  if (ZSTD_isError(size)) throw Error("cannot compress: {}", ZSTD_getErrorName(size));
  return {frame.get(), size};
}

// Expands the first frame of `stored`, and removes it. Its size is taken from `allowance`.
std::string take_frame(std::string_view& stored, size_t& allowance) {
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
  const size_t frame_size = ZSTD_findFrameCompressedSize(stored.data(), stored.size());
  require(!ZSTD_isError(frame_size), "a column that does not expand");
  const uint64_t declared = ZSTD_getFrameContentSize(stored.data(), frame_size);
  require(declared <= allowance, "a column with an impossible size");
  std::string bytes(declared, '\0');
  require(ZSTD_decompressDCtx(context.get(), bytes.data(), bytes.size(), stored.data(), frame_size) == declared,
          "a column that does not expand");
  stored.remove_prefix(frame_size);
  allowance -= declared;
  return bytes;
}

std::string padded(std::string stored, size_t expanded_size) {
  stored.resize(std::max(stored.size(), expanded_size / kMostExpansion + 1));
  return stored;
}

bool is_continued(unsigned byte) { return (byte & 0x80) != 0; }

}  // namespace

std::string compress_column(std::string_view column, Packing packing) {
  // With its smallest table and its longest matches, zstd does little more than Huffman coding.
  constexpr int kSmallestHashLog = 6, kLongestMinMatch = 7;
  if (packing == Packing::kWithoutRepeats)
    return padded(make_frame(column, kQuickLevel, kSmallestHashLog, kLongestMinMatch), column.size());
  if (packing != Packing::kThorough) {
    constexpr size_t kWorthSaving = 1024;
    std::string frame = make_frame(column, kUsualLevel);
    if (frame.size() < kWorthSaving || frame.size() * kRatioOfRepetitive > column.size())
      return padded(std::move(frame), column.size());
  }
  return padded(make_frame(column, kThoroughLevel), column.size());
}

std::string expand_column(std::string_view stored) {
  size_t allowance = stored.size() * kMostExpansion;
  return take_frame(stored, allowance);
}

std::string compress_in_planes(std::string_view varints) {
  const auto buffer = std::make_unique_for_overwrite<char[]>(kPlanes * varints.size());
  const auto start_of = [&](size_t plane) { return &buffer[plane * varints.size()]; };
  char *firsts = start_of(0), *seconds = start_of(1), *others = start_of(2);
  // A plane gets a byte and may not keep it, since the lengths of the varints are too irregular for branches.
  const std::string bytes = std::string(varints) + '\0';  // with its own terminator, two can be read beyond the end
  for (const char *next = bytes.data(), *const end = next + varints.size(); next < end;) {
    const char first = next[0], second = next[1], third = next[2];
    const bool has_second = is_continued(first), has_third = has_second & is_continued(second);
    *firsts++ = first;
    *seconds = second;
    *others = third;
    seconds += has_second;
    others += has_third;
    next += 1 + has_second + has_third;
    for (bool has_more = has_third & is_continued(third); has_more;) has_more = is_continued(*others++ = *next++);
  }
  // The high bytes take few values, so most repeats among them are chance, and a quick search even does better.
  std::string frames = make_frame({start_of(0), firsts}, kUsualLevel);
  frames += make_frame({start_of(1), seconds}, kUsualLevel);
  frames += make_frame({start_of(2), others}, kQuickLevel);
  return padded(std::move(frames), varints.size());
}

std::string expand_planes(std::string_view stored) {
  size_t allowance = stored.size() * kMostExpansion;
  std::array<std::string, kPlanes> planes;
  for (std::string& plane : planes) plane = take_frame(stored, allowance);
  std::string varints(planes[0].size() + planes[1].size() + planes[2].size(), '\0');
  ColumnCursor seconds(planes[1]), others(planes[2]);
  char* out = varints.data();
  for (const char first : planes[0]) {
    if (!is_continued(*out++ = first) || !is_continued(*out++ = static_cast<char>(seconds.get_byte()))) continue;
    while (is_continued(*out++ = static_cast<char>(others.get_byte()))) continue;
  }
  require(seconds.empty() && others.empty(), "planes that do not fit together");
  return varints;
}

}  // namespace heapscope::trace

#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// The two compressed forms of a column. Both are padded so that they expand at most kMostExpansion times.
namespace heapscope::trace {

// What a writer knows of a column. A reader need only know whether it is in planes.
enum class Packing : uint8_t {
  kUsual,
  kThorough,        // it has long repeats, which are worth a slower search
  kWithoutRepeats,  // a repeat in it is chance
  kInPlanes
};

// One zstd frame.
std::string compress_column(std::string_view column, Packing packing = Packing::kUsual);
std::string expand_column(std::string_view stored);

// For varints that are close to random, where only the frequency of each byte value can be exploited. That differs
// between the first bytes of the varints, the second ones and the rest, so each of these planes has its own frame.
std::string compress_in_planes(std::string_view varints);
std::string expand_planes(std::string_view stored);

}  // namespace heapscope::trace

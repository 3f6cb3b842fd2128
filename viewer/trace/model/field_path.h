#pragma once

#include <cstdint>
#include <string_view>

// An edge's field is a path from the start of its block, such as "crew[0].boss" or "on_click captures self".
// Flags say which kinds of step a path has, since a program's own names may contain any character.
namespace heapscope::trace {

enum EdgeFlag : uint8_t {
  kElement = 1,  // the path leads through an element of a container or an array
  kCapture = 2,  // it leads through a variable of a closure that lies inside the block
  kMayOwn = 4,   // of the edge itself: it is not known to be strong, but its holder may release its target
  kTraced = 8,   // likewise: a cycle collector follows it, so a cycle of only such edges is not a leak
};
using EdgeFlags = uint8_t;

inline constexpr int kEdgeFlagBits = 4;
inline constexpr int kEdgeFieldBits = 25;

inline constexpr char kElementStart = '[';
inline constexpr std::string_view kCaptureStart = " captures ";

// The path up to its first element: "crew" for "crew[0].boss", and nothing for "[7]".
inline std::string_view before_element(std::string_view path, EdgeFlags flags) {
  return (flags & kElement) != 0 ? path.substr(0, path.find(kElementStart)) : path;
}

// The path up to its last captured variable: "on_click" for "on_click captures self".
inline std::string_view before_capture(std::string_view path, EdgeFlags flags) {
  return (flags & kCapture) != 0 ? path.substr(0, path.rfind(kCaptureStart)) : path;
}

// The path from its last captured variable on: "self" for "on_click captures self". Empty if it has none.
inline std::string_view from_capture(std::string_view path, EdgeFlags flags) {
  const size_t before = before_capture(path, flags).size();
  return before == path.size() ? std::string_view() : path.substr(before + kCaptureStart.size());
}

}  // namespace heapscope::trace

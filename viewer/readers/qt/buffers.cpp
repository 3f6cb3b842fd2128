#include "readers/qt/buffers.h"

#include <absl/container/flat_hash_map.h>

#include "snapshot/roots.h"
#include "support/text.h"

namespace heapscope::readers::qt {
namespace {

using trace::TypeRole;

// QImageData starts with {count, width, height, bits of a pixel, 64-bit number of bytes, pixel ratio, colours, pixels}.
constexpr uint64_t kLeastImageData = 96, kLargestImageData = 320;

uint64_t pixels_slot(uint64_t data, int version) { return data + (version == 5 ? 40 : 56); }

// The block of the pixels, if these are an image's data and Qt has allocated that.
NodeId pixels_of(Walk& walk, NodeId node, int version) {
  const trace::Block& data = walk.block(node);
  if (data.size < kLeastImageData || data.size > kLargestImageData) return kNoNode;
  const auto integer = [&](uint64_t index) { return walk.number(data.address + index * 4, 4); };
  const uint64_t width = integer(1), height = integer(2), depth = integer(3), bytes = walk.word(data.address + 16);
  if (width == 0 || height == 0 || depth == 0 || depth > 128 || bytes != round_up(width * depth, 32) / 8 * height) {
    return kNoNode;
  }
  const NodeId pixels = walk.unclaimed_block(walk.word(pixels_slot(data.address, version)), bytes);
  const trace::Catalog& catalog = walk.heap().catalog();
  return pixels != kNoNode && allocating_module(catalog, walk.block(pixels)) == allocating_module(catalog, data)
             ? pixels
             : kNoNode;
}

void own_pixels(Walk& walk, NodeId data, NodeId pixels, int version) {
  own_whole_storage(walk.heap(), data, pixels_slot(walk.block(data).address, version), pixels,
                    qt_type(walk, "QImage pixels", TypeRole::kStorage));
}

// Which of Qt's arrays a stack allocates.
enum class Array : uint8_t { kNone, kAny, kForText };

// The library's local functions have no names, so those between the allocation and its caller are passed over.
Array array_made_by(const trace::Catalog& catalog, trace::StackId stack) {
  const trace::ModuleId core = catalog.frames[catalog.stacks[stack].frame].module;
  if (!function_of(catalog, catalog.stacks[stack].frame).starts_with("QArrayData::")) return Array::kNone;
  for (; stack != 0 && catalog.frames[catalog.stacks[stack].frame].module == core;
       stack = catalog.stacks[stack].caller) {
    const std::string_view function = function_of(catalog, catalog.stacks[stack].frame);
    if (function.starts_with("QString::") || function.starts_with("QByteArray::")) return Array::kForText;
    if (!function.empty() && !function.starts_with("QArrayData")) break;
  }
  return Array::kAny;
}

// A function of QString may also make a QByteArray, or a list. The size of an element tells which.
std::string_view name_of_array(Walk& walk, const trace::Block& block, Array array, int version) {
  const uint64_t header_size = (version == 5 ? 3 : 2) * kWordSize;
  // Qt 6 leaves the terminator out of the capacity, and may keep two bytes for it.
  const uint64_t capacity = (walk.word(block.address + kWordSize) & INT32_MAX) + (version == 5 ? 0 : 1);
  if (array == Array::kForText && block.size - header_size - capacity <= 1 &&
      block.size - header_size != 2 * capacity) {
    return "QByteArray storage";
  }
  const bool is_string = array == Array::kForText && block.size - header_size == 2 * capacity && capacity > 1;
  return is_string ? "QString storage" : "QArrayData";
}

}  // namespace

void read_image_pointer(Walk& walk, const Place& place, int version) {
  const SharedData shared = {walk.word(place.address), kLeastImageData};
  const NodeId data = block_of(walk, shared);
  if (data == kNoNode || walk.block(data).size > kLargestImageData) return;
  if (!share(walk, place, shared, qt_type(walk, "QImageData", TypeRole::kInternal))) return;
  if (const NodeId pixels = pixels_of(walk, data, version); pixels != kNoNode) own_pixels(walk, data, pixels, version);
}

void name_unclaimed_buffers(Walk& walk, int version) {
  Heap& heap = walk.heap();
  absl::flat_hash_map<trace::StackId, Array> arrays;
  absl::flat_hash_map<std::string_view, trace::TypeId> types;
  const auto name = [&](NodeId node, std::string_view text, TypeRole role) {
    const auto [type, is_new] = types.try_emplace(text);
    if (is_new) type->second = qt_type(walk, text, role);
    walk.claim({node, type->second});
  };
  for (NodeId node = 0; node < heap.blocks().size(); ++node) {
    const trace::Block& block = walk.block(node);
    if (heap.is_claimed(node)) continue;
    const auto [array, is_new] = arrays.try_emplace(block.stack);
    if (is_new) array->second = array_made_by(heap.catalog(), block.stack);
    if (array->second != Array::kNone) {
      name(node, name_of_array(walk, block, array->second, version), TypeRole::kStorage);
    } else if (const NodeId pixels = pixels_of(walk, node, version); pixels != kNoNode) {
      name(node, "QImageData", TypeRole::kInternal);
      own_pixels(walk, node, pixels, version);
    }
  }
}

}  // namespace heapscope::readers::qt

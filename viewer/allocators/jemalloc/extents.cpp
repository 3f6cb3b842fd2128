#include "allocators/jemalloc/extents.h"

#include <algorithm>
#include <array>
#include <bit>
#include <deque>
#include <numeric>
#include <utility>

namespace heapscope::allocators::jemalloc {
namespace {

constexpr int kClassShift = 48, kWideClassShift = 5;
constexpr uint64_t kSlabBit = 1;
constexpr uint64_t kFreeSlotsOffset = 64;  // in a descriptor
constexpr uint64_t kClassesInUse = 200;    // any beyond is that of a free extent

struct Extent {
  Range range;
  uint64_t descriptor, block, bits;  // a large block starts a little after its extent
  uint16_t size_class;
  bool is_slab;
};

// `entry` is the word in this slot of a leaf.
Extent read_extent(WalkedProcess& process, const Tree& tree, uint64_t slot, uint64_t entry) {
  const uint64_t descriptor =
      tree.is_wide ? entry : round_down(entry % (uint64_t{1} << kClassShift), kDescriptorAlignment);
  const uint64_t kind = tree.is_wide ? process.at<uint32_t>(slot + kWordSize) : entry;
  const auto [bits, address, size] = process.at<std::array<uint64_t, 3>>(descriptor);
  const uint64_t begin = round_down(address, tree.page_size);
  return {{begin, begin + round_down(size, tree.page_size)},
          descriptor,
          address,
          bits,
          static_cast<uint16_t>(kind >> (tree.is_wide ? kWideClassShift : kClassShift)),
          (kind & kSlabBit) != 0};
}

// What differs between versions and builds.
struct Layout {
  int class_shift;   // in a descriptor's bits; the number of free slots follows
  uint64_t quantum;  // the step between small sizes; Redis builds it with 8
  uint64_t padding;  // after a large block, which leaves room to vary its start
  uint64_t page_size;

  // From four quanta on, there are four sizes for each doubling.
  uint64_t size_of_class(uint64_t index) const {
    if (quantum > kWordSize && index-- == 0) return kWordSize;
    return index < 4 ? (index + 1) * quantum : (5 + index % 4) * quantum << (index / 4 - 1);
  }

  // A leaf may keep the class that an extent had before it was freed. Its state lies just below its own class.
  bool is_free(const Extent& extent) const {
    const int state_bits = class_shift == 20 ? 3 : 2;
    return (extent.bits >> (class_shift - state_bits)) % (1 << state_bits) != 0;
  }

  bool fits(const Extent& extent) const {
    if (is_free(extent) || (extent.bits >> class_shift & 0xff) != extent.size_class) return false;
    const uint64_t size = size_of_class(extent.size_class);
    const bool is_large = size >= 4 * page_size;
    if (extent.is_slab) return !is_large && extent.range.size() == std::lcm(size, page_size);
    // Since 5.3.1 a large block may be any number of pages, up to the size of its class.
    const uint64_t usable = extent.range.size() - padding;
    return is_large && usable <= size && usable > size_of_class(extent.size_class - 1) &&
           extent.block - extent.range.begin <= padding;
  }
};

std::optional<Layout> vote_on_layout(const std::vector<Extent>& used, uint64_t page_size) {
  std::optional<Layout> best;
  ptrdiff_t most_votes = 0;
  for (const int class_shift : {20, 18, 17}) {  // 5.3, 5.1 and 5.0
    for (const uint64_t quantum : {16, 8}) {
      for (const uint64_t padding : {page_size, uint64_t{0}}) {
        const Layout layout = {class_shift, quantum, padding, page_size};
        const ptrdiff_t votes = std::ranges::count_if(used, [&](const Extent& extent) { return layout.fits(extent); });
        if (votes > most_votes) std::tie(best, most_votes) = std::pair(layout, votes);
      }
    }
  }
  const auto is_active = [&](const Extent& extent) { return !best->is_free(extent); };
  return best && most_votes > std::ranges::count_if(used, is_active) / 2 ? best : std::nullopt;
}

// Returns false unless the bitmap agrees with the slab's own count.
bool add_slab(WalkedProcess& process, const Extent& slab, const Layout& layout, FoundHeap& heap) {
  const uint64_t size = layout.size_of_class(slab.size_class);
  const uint64_t most_slots = layout.page_size / kWordSize;
  uint64_t free_slots = 0, bitmap = 0;
  for (uint64_t slot = 0; slot < slab.range.size() / size; ++slot) {
    if (slot % 64 == 0) bitmap = process.at(slab.descriptor + kFreeSlotsOffset + slot / 8);
    const bool is_free = (bitmap >> slot % 64 & 1) != 0;
    if (!is_free) heap.add({slab.range.begin + slot * size, slab.range.begin + (slot + 1) * size});
    free_slots += is_free;
  }
  return free_slots == (slab.bits >> (layout.class_shift + 8)) % (2 * most_slots);
}

// The number of a node among all that its level could have, by its first few entries.
std::optional<uint64_t> number_of_node(WalkedProcess& process, const Tree& tree, uint64_t node, int height) {
  if (node % kDescriptorAlignment != 0 || !process.is_mapped(tree.node_at(node, height))) return std::nullopt;
  std::optional<uint64_t> number;
  const auto consider = [&](uint64_t child, uint64_t index) {
    if (child % tree.fan_out() == index) number = child / tree.fan_out();
  };
  int tries = 16;
  process.for_each_word(tree.node_at(node, height), [&](uint64_t slot, uint64_t entry) {
    if (number || --tries < 0) return;
    if (height > 0) {
      if (const auto child = number_of_node(process, tree, entry, height - 1))
        consider(*child, (slot - node) / kWordSize);
    } else if (const Range pages = read_extent(process, tree, slot, entry).range;
               pages.begin != 0 && pages.begin < pages.end) {
      for (const uint64_t page : {pages.begin, pages.end - tree.page_size}) {
        consider(page / tree.page_size, (slot - node) / tree.entry_size());
      }
    }
  });
  return number;
}

// The tree whose root has a child in this slot of the data.
std::optional<Tree> tree_with_slot(WalkedProcess& process, Range data, uint64_t slot) {
  constexpr Tree kShapes[] = {{0, 4 << 10, false}, {0, 16 << 10, false}, {0, 64 << 10, false}, {0, 4 << 10, true}};
  for (Tree tree : kShapes) {
    const std::optional<uint64_t> index = number_of_node(process, tree, process.at(slot), tree.levels() - 2);
    tree.root = slot - index.value_or(0) * kWordSize;
    if (index && data.contains(tree.root) && tree.node_at(tree.root, tree.levels() - 1).end <= data.end) return tree;
  }
  return std::nullopt;
}

struct Node {
  uint64_t address, number;
};

// In the order of their pages.
std::vector<Node> leaves_of(WalkedProcess& process, const Tree& tree, FoundHeap& heap) {
  std::vector<Node> nodes = {{tree.root, 0}};
  RangeSet seen;
  for (int height = tree.levels() - 1; height > 0; --height) {
    for (const Node& node : std::exchange(nodes, {})) {
      process.for_each_word(tree.node_at(node.address, height), [&](uint64_t slot, uint64_t child) {
        if (seen.contains(child) || !process.is_mapped(tree.node_at(child, height - 1))) {
          return heap.note_damage("jemalloc's map of extents", slot);
        }
        seen.add(tree.node_at(child, height - 1));
        nodes.push_back({child, node.number * tree.fan_out() + (slot - node.address) / kWordSize});
      });
    }
  }
  return nodes;
}

}  // namespace

// Mappings lie close together, so the root's children are among the words on either side of a long run of zeros.
std::optional<Tree> find_tree(WalkedProcess& process, const process::LoadedModule& module) {
  constexpr uint64_t kLongRun = 128 << 10;
  constexpr size_t kTriedChildren = 8;
  for (const Range data : writable_data_of(module)) {
    if (data.size() < 2 * kLongRun) continue;
    std::vector<uint64_t> slots;
    std::deque<uint64_t> last_slots = {data.begin};
    size_t wanted = 0;
    const auto see = [&](uint64_t address, uint64_t /*word*/) {
      if (address - last_slots.back() >= kLongRun) {
        slots.insert(slots.end(), last_slots.begin(), last_slots.end());
        wanted = slots.size() + kTriedChildren;
      }
      if (slots.size() < wanted) slots.push_back(address);
      if (last_slots.size() == kTriedChildren) last_slots.pop_front();
      last_slots.push_back(address);
    };
    process.for_each_word(data, see);
    see(data.end, 0);
    for (const uint64_t slot : slots) {
      if (const std::optional<Tree> tree = tree_with_slot(process, data, slot)) return tree;
    }
  }
  return std::nullopt;
}

bool walk_extents(WalkedProcess& process, const Tree& tree, FoundHeap& heap) {
  std::vector<Extent> used;
  uint64_t walked_to = 0;
  for (const Node& leaf : leaves_of(process, tree, heap)) {
    process.for_each_word(tree.node_at(leaf.address, 0), [&](uint64_t slot, uint64_t entry) {
      const uint64_t offset = slot - leaf.address;
      const uint64_t page = (leaf.number * tree.fan_out() + offset / tree.entry_size()) * tree.page_size;
      if (page < walked_to || offset % tree.entry_size() != 0) return;
      const Extent extent = read_extent(process, tree, slot, entry);
      // Pages that no extent claims stay unknown memory, which is a root.
      if (extent.range.begin != page || extent.range.end <= page) return;
      const bool is_used = extent.size_class < kClassesInUse;
      if (is_used && !process.is_mapped(extent.range)) return heap.note_damage("the extent", page);
      append_range(heap.own_memory, extent.range);
      if (!is_used) return;
      used.push_back(extent);
      walked_to = extent.range.end;
    });
  }

  const std::optional<Layout> layout = vote_on_layout(used, tree.page_size);
  if (!layout) return used.empty();
  for (const Extent& extent : used) {
    if (layout->is_free(extent)) continue;
    const size_t before = heap.blocks.size();
    if (layout->fits(extent) && !extent.is_slab) {
      heap.add({extent.block, extent.block + extent.range.size() - layout->padding});
    } else if (!layout->fits(extent) || !add_slab(process, extent, *layout, heap)) {
      heap.blocks.resize(before);
      heap.unread.push_back(extent.range);
      heap.note_damage("the extent", extent.range.begin);
    }
  }
  return true;
}

}  // namespace heapscope::allocators::jemalloc

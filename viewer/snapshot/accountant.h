#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <map>
#include <tuple>
#include <vector>

#include "process/resident_pages.h"
#include "snapshot/address_space.h"
#include "trace/model/catalog.h"

namespace heapscope::snapshot {

// What the recorder knows about a process's memory, apart from its blocks.
struct MemoryLayout {
  AddressSpace space;
  bool uses_glibc_malloc = true;
  bool knows_every_block = true;
};

// Gives each resident byte one use, from what lies on its page. No figure is computed as a remainder. It is shown every
// block twice: first to `add_block`, then to `weigh_block`.
class Accountant {
 public:
  Accountant(process::ResidentPages& pages, const MemoryLayout& layout, trace::Catalog& catalog)
      : pages_(pages), layout_(layout), catalog_(catalog) {}

  void add_block(uint64_t address, uint64_t size, uint64_t slack);
  void weigh_block(uint64_t address, uint64_t size, uint64_t slack, trace::StackId stack);

  // Fills in the figures, the shares and the survivors.
  void finish(trace::ResidentAccount& account);

 private:
  Range extent_of(uint64_t address, uint64_t size, uint64_t slack) const;
  trace::ResidentShare& share(trace::Use use, trace::StackId stack = 0, trace::StringId name = 0);
  void assign(Range range, trace::Use use, trace::StackId stack = 0, trace::StringId name = 0);
  void assign_area(const Area& area);
  void add_files();
  bool holds_blocks(Range range);

  process::ResidentPages& pages_;
  const MemoryLayout& layout_;
  trace::Catalog& catalog_;
  uint64_t block_count_ = 0, live_bytes_ = 0, rounding_bytes_ = 0;
  RangeSet unassigned_;
  std::map<std::tuple<trace::Use, trace::StackId, trace::StringId>, trace::ResidentShare> shares_;
  absl::flat_hash_map<trace::StackId, trace::Survivors> survivors_;
};

}  // namespace heapscope::snapshot

#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "process/cached_memory.h"
#include "snapshot/block_index.h"
#include "snapshot/call_stack.h"
#include "snapshot/edge_lists.h"
#include "snapshot/stopped_process.h"
#include "snapshot/word_set.h"
#include "trace/model/block_facts.h"
#include "trace/model/catalog.h"
#include "trace/model/snapshot.h"

namespace heapscope::snapshot {

using process::CachedMemory;
using process::Mapping;
using trace::NodeId;

// A memory graph under construction. Each runtime's reader says what it knows about blocks and words; afterwards
// every word of a block or root that no reader explained is scanned, and gives an edge of unknown strength.
// So a reader that understands only part of an object can cause no false leak.
class Heap {
 public:
  Heap(StoppedProcess process, trace::Catalog& catalog);

  const StoppedProcess& process() const { return process_; }
  trace::Catalog& catalog() { return catalog_; }
  const CachedMemory& memory() const { return memory_; }
  CachedMemory& memory() { return memory_; }
  const BlockIndex& index() const { return index_; }

  // Memory, cached. What cannot be read gives nothing.
  bool read(uint64_t address, std::span<std::byte> into) { return memory_.read(address, into); }
  template <typename T>
  std::optional<T> read(uint64_t address) {
    T value;
    return read(address, std::as_writable_bytes(std::span(&value, 1))) ? std::optional(value) : std::nullopt;
  }
  std::string read_string(uint64_t address, size_t limit = 4096);

  std::span<const trace::Block> blocks() const { return process_.blocks; }  // indexed by NodeId
  const ObjectTag& tag(NodeId block) const;
  bool has_walked_blocks() const { return has_walked_blocks_; }
  // For an object that no hook saw, but that is recognised by its header. It also gives the block the tag's type.
  uint32_t add_tag(const ObjectTag& tag);
  void set_tag(NodeId block, uint32_t tag);
  uint64_t untagged(uint64_t word) const { return word & index_.address_bits(); }
  // The block whose usable bytes hold the address, or kNoNode.
  NodeId block_at(uint64_t address) const {
    return address <= BlockIndex::kAddressMask ? index_.find(address) : trace::kNoNode;
  }
  const LoadedModule* module_at(uint64_t address) const;
  const CallStack& call_stack_of(const StoppedThread& thread);  // one of the process's, unwound on first use
  bool is_library(const LoadedModule& module) const;            // neither the executable nor a library of its authors

  // The first reader to claim a block describes it; later ones get false and leave it alone.
  bool claim(NodeId block);
  bool is_claimed(NodeId block) const { return claimed_[block]; }
  void set_type(NodeId block, trace::TypeId type);  // a name from heapscope_name stays, and takes the type's layout
  void set_counts(const trace::Counts& counts);
  const trace::Counts* counts(NodeId block) const;  // null if it has none; valid until the next set_counts
  void set_runtime_owned(NodeId block);
  void set_ignored(NodeId block) { process_.blocks[block].flags |= trace::kIgnored; }
  void set_overdue(std::vector<trace::OverdueObject> objects) { overdue_ = std::move(objects); }
  // Call it once the block has its type.
  void add_spare(NodeId block, uint64_t bytes) { spare_[process_.blocks[block].type] += bytes; }

  // The root of the variable at this address in a module's data; made on first use, and named by its symbol.
  NodeId global_at(uint64_t address, trace::TypeId type = 0);
  NodeId add_root(trace::RootKind kind, std::string_view name, bool is_library = false);  // once for equal arguments

  // `slot` is the address of the pointer, which is explained by this; 0 for an edge that no single word holds.
  // It need not lie in `from`: that is how a container's nodes or a runtime's tables are folded into their owner.
  void add_edge(NodeId from, uint64_t slot, NodeId to, trace::StringId field, trace::Strength strength,
                trace::EdgeFlags more_flags = 0);

  // A strong edge that the program declared. A later add_edge for the same slot only gives it a field's name.
  void add_declared_edge(NodeId from, uint64_t slot, NodeId to);
  bool is_declared(uint64_t slot) const { return declared_edge_at_.contains(slot); }

  // These bytes hold no reference besides the edges added for them: numbers, spare capacity, a destroyed payload.
  void explain(uint64_t address, uint64_t size) { explained_.add({address, address + size}); }
  bool is_explained(uint64_t slot) const { return explained_.contains(slot); }
  const WordSet& explained() const { return explained_; }

  void note(std::string_view line);  // tells the user what could not be understood
  const std::vector<std::string>& notes() const { return notes_; }

  const AddedEdges& added_edges() const { return edges_; }              // after the scan, those of roots too
  trace::Edge& edit_added_edge(size_t index) { return edges_[index]; }  // whose offset must stay

  trace::Snapshot finish(ScannedEdges scanned) &&;

 private:
  struct ModuleRange {
    Range range;
    const LoadedModule* module;
  };

  NodeId new_root(const trace::Root& root, Range range);
  Range range_of(NodeId node) const;

  StoppedProcess process_;
  trace::Catalog& catalog_;
  CachedMemory memory_;
  BlockIndex index_;
  std::vector<ModuleRange> module_ranges_;  // by address
  absl::node_hash_map<const StoppedThread*, CallStack> call_stacks_;

  bool has_walked_blocks_ = std::ranges::any_of(process_.blocks, trace::is_walked);

  std::vector<std::string> notes_;
  std::vector<trace::OverdueObject> overdue_;
  std::vector<bool> claimed_;
  WordSet explained_;
  absl::flat_hash_map<trace::TypeId, uint64_t> spare_;
  std::vector<trace::Counts> counts_;
  std::vector<uint32_t> count_index_;  // by block; empty until a block has counts
  AddedEdges edges_;
  absl::flat_hash_map<uint64_t, size_t> declared_edge_at_;

  std::vector<trace::Root> roots_;
  std::vector<Range> root_ranges_;  // parallel to `roots_`; empty for a root that is not one piece of memory
  absl::flat_hash_map<uint64_t, NodeId> global_by_address_;
  absl::flat_hash_map<std::tuple<trace::RootKind, trace::StringId, bool>, NodeId> root_by_name_;
};

// The name of a module's file, without its folder.
std::string_view file_name(const LoadedModule& module);

// One for each runtime, for a whole recording. It must return at once for a process without its runtime.
class ObjectReader {
 public:
  virtual ~ObjectReader() = default;

  // For a runtime that divides mappings into blocks of its own. It comes before any reader's `read`.
  virtual void add_blocks(StoppedProcess& /*process*/) {}

  virtual void read(Heap& heap) = 0;

  // After the word scan, when every pointer to a block is known. It may add edges, and change the scanned ones in
  // place.
  virtual void review(Heap& /*heap*/, ScannedEdges& /*scanned*/) {}

  // As Inspector::type_stacks.
  virtual void type_stacks(trace::Catalog& /*catalog*/, std::span<const trace::StackId> /*stacks*/,
                           std::span<symbols::ModuleFile* const> /*modules*/) {}
};

}  // namespace heapscope::snapshot

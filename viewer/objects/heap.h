#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "objects/stopped_process.h"
#include "trace/catalog.h"
#include "trace/snapshot.h"

namespace heapscope::objects {

using trace::NodeId;

// A memory graph under construction. Each runtime's reader says what it knows about blocks and words; afterwards
// every word of a block or root that no reader explained is scanned, and gives an edge of unknown strength.
// So a reader that understands only part of an object can cause no false leak.
class Heap {
 public:
  const StoppedProcess& process() const;
  trace::Catalog& catalog();

  // Memory, cached. What cannot be read gives nothing.
  bool read(uint64_t address, std::span<std::byte> into);
  template <typename T>
  std::optional<T> read(uint64_t address) {
    T value;
    return read(address, std::as_writable_bytes(std::span(&value, 1))) ? std::optional(value) : std::nullopt;
  }
  std::string read_string(uint64_t address, size_t limit = 4096);

  std::span<const trace::Block> blocks() const;  // indexed by NodeId
  const ObjectTag& tag(NodeId block) const;
  NodeId block_at(uint64_t address) const;  // the block whose usable bytes hold the address, or kNoNode
  const LoadedModule* module_at(uint64_t address) const;

  // The first reader to claim a block describes it; later ones get false and leave it alone.
  bool claim(NodeId block);
  bool is_claimed(NodeId block) const;
  void set_type(NodeId block, trace::TypeId type);
  void set_counts(const trace::Counts& counts);
  void set_runtime_owned(NodeId block);

  // The root of the variable at this address in a module's data; made on first use, and named by its symbol.
  NodeId global_at(uint64_t address, trace::TypeId type = 0);
  NodeId add_root(trace::RootKind kind, std::string_view name);

  // `slot` is the address of the pointer, which is explained by this; 0 for an edge that no single word holds.
  // It need not lie in `from`: that is how a container's nodes or a runtime's tables are folded into their owner.
  void add_edge(NodeId from, uint64_t slot, NodeId to, trace::StringId field, trace::Strength strength);

  // These bytes hold no reference besides the edges added for them: numbers, spare capacity, a destroyed payload.
  void explain(uint64_t address, uint64_t size);
  bool is_explained(uint64_t slot) const;

  void note(std::string_view line);  // tells the user what could not be understood
};

// One for each runtime, for a whole recording. It must return at once for a process without its runtime.
class ObjectReader {
 public:
  virtual ~ObjectReader() = default;
  virtual void read(Heap& heap) = 0;
};

}  // namespace heapscope::objects

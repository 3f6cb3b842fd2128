#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "snapshot/heap.h"

// Small steps that the readers of the runtimes share.
namespace heapscope::snapshot {

// 0 if the address cannot be read.
inline uint64_t word_at(Heap& heap, uint64_t address) { return heap.read<uint64_t>(address).value_or(0); }
inline uint32_t half_word_at(Heap& heap, uint64_t address) { return heap.read<uint32_t>(address).value_or(0); }

// The block that starts at the address and has at least this size, or kNoNode.
NodeId block_starting_at(const Heap& heap, uint64_t address, uint64_t size = 0);

// The block without a count whose end this address is, or kNoNode. C allows such a pointer, and `new T[0]` gives one.
NodeId block_ending_at(const Heap& heap, uint64_t address);

// The block that a word of unknown meaning keeps alive, whatever its high bits are, or kNoNode.
NodeId block_held_by(const Heap& heap, uint64_t word);

// Whether any eight of these bytes are the address of a block, since a packed struct aligns none.
bool has_pointer_to_block(const Heap& heap, std::span<const std::byte> bytes);
bool points_at_block(Heap& heap, Range range);

const LoadedModule* module_named(const Heap& heap, std::string_view file_name_prefix);

// The symbol that covers the address; empty if there is none.
std::string_view symbol_at(const Heap& heap, uint64_t address);

// The symbol of the function that starts at the address; empty if there is none.
std::string_view function_at(const Heap& heap, uint64_t address);

// The function that a frame is in, not one inlined there; empty if it has no name.
std::string_view function_of(const trace::Catalog& catalog, trace::FrameId frame);

// From the stack pointer outwards.
std::vector<uint64_t> stack_words(Heap& heap, const StoppedThread& thread, uint64_t most_bytes = 8 << 20);

trace::TypeId storage_type(trace::Catalog& catalog, std::string_view language, std::string_view name);

// Claims a block that only `slot` owns, and that a path need not show.
void own_storage(Heap& heap, NodeId owner, uint64_t slot, NodeId storage, trace::TypeId type,
                 trace::StringId field = 0);

// The same for a block whose references the caller adds one by one, so that stale ones in it count for nothing.
void own_whole_storage(Heap& heap, NodeId owner, uint64_t slot, NodeId storage, trace::TypeId type,
                       trace::StringId field = 0);

// For a weak reference that a runtime has registered, wherever it lies. Leaves an explained slot alone.
void add_weak_slot(Heap& heap, uint64_t slot, NodeId target);

// "[0]", "[1]" and so on. Later elements share "[*]", or a large container would add a string to the trace for each.
inline constexpr uint64_t kFirstUnnumberedElement = 1000;
std::string element_name(uint64_t index);

// The same names as strings of the trace, each interned once.
class ElementNames {
 public:
  explicit ElementNames(trace::Catalog& catalog) : catalog_(catalog) {}
  trace::StringId operator[](uint64_t index);

 private:
  trace::Catalog& catalog_;
  std::vector<trace::StringId> names_;
};

}  // namespace heapscope::snapshot

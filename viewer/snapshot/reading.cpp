#include "snapshot/reading.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>

namespace heapscope::snapshot {

NodeId block_starting_at(const Heap& heap, uint64_t address, uint64_t size) {
  const NodeId node = heap.block_at(address);
  if (node == trace::kNoNode) return node;
  const trace::Block& block = heap.blocks()[node];
  return block.address == address && block.size >= size ? node : trace::kNoNode;
}

NodeId block_ending_at(const Heap& heap, uint64_t address) {
  const NodeId node = heap.block_at(address - 1);
  if (node == trace::kNoNode || heap.counts(node) != nullptr) return trace::kNoNode;
  // The end of a pool's last block is where the pool goes on, and that of a stack is where the next mapping starts.
  const trace::Block& block = heap.blocks()[node];
  const bool stands_alone = (block.flags & (trace::kPoolBlock | trace::kThreadStack)) == 0;
  return stands_alone && block.address + block.size == address ? node : trace::kNoNode;
}

NodeId block_held_by(const Heap& heap, uint64_t word) {
  const NodeId node = heap.block_at(heap.untagged(word));
  return node != trace::kNoNode ? node : block_ending_at(heap, heap.untagged(word));
}

bool has_pointer_to_block(const Heap& heap, std::span<const std::byte> bytes) {
  for (size_t at = 0; at + kWordSize <= bytes.size(); ++at) {
    uint64_t word = 0;
    std::memcpy(&word, &bytes[at], sizeof word);
    if (word != 0 && heap.block_at(word) != trace::kNoNode) return true;
  }
  return false;
}

bool points_at_block(Heap& heap, Range range) {
  std::array<std::byte, kPageSize> window;
  for (const Range part : range.size() > kPageSize ? heap.memory().written_parts(range) : std::vector{range}) {
    for (uint64_t begin = part.begin; begin + kWordSize <= part.end; begin += window.size() - (kWordSize - 1)) {
      const std::span bytes(window.data(), std::min<uint64_t>(window.size(), part.end - begin));
      if (heap.read(begin, bytes) && has_pointer_to_block(heap, bytes)) return true;
    }
  }
  return false;
}

const LoadedModule* module_named(const Heap& heap, std::string_view file_name_prefix) {
  for (const LoadedModule& module : heap.process().modules) {
    if (file_name(module).starts_with(file_name_prefix)) return &module;
  }
  return nullptr;
}

std::string_view symbol_at(const Heap& heap, uint64_t address) {
  const LoadedModule* module = heap.module_at(address);
  return module != nullptr ? module->file->symbol_at(address - module->bias).value_or(symbols::Symbol()).name : "";
}

std::string_view function_at(const Heap& heap, uint64_t address) {
  const LoadedModule* module = heap.module_at(address);
  const auto symbol = module != nullptr ? module->file->symbol_at(address - module->bias) : std::nullopt;
  return symbol && module->bias + symbol->address == address ? symbol->name : "";
}

std::string_view function_of(const trace::Catalog& catalog, trace::FrameId frame) {
  const std::vector<trace::Location>& locations = catalog.frames[frame].locations;
  return catalog.text(locations.empty() ? 0 : locations.back().function);
}

std::vector<uint64_t> stack_words(Heap& heap, const StoppedThread& thread, uint64_t most_bytes) {
  const Mapping* stack = heap.memory().mapping_at(thread.stack_pointer);
  if (stack == nullptr) return {};
  const uint64_t begin = round_up(thread.stack_pointer, kWordSize);
  std::vector<uint64_t> words(std::min(stack->range.end - begin, most_bytes) / kWordSize);
  words.resize(heap.process().memory->read(begin, std::as_writable_bytes(std::span(words))) / kWordSize);
  return words;
}

trace::TypeId storage_type(trace::Catalog& catalog, std::string_view language, std::string_view name) {
  const trace::TypeId id = catalog.intern_type(language, name);
  if (catalog.types[id].role != trace::TypeRole::kStorage) catalog.edit_type(id).role = trace::TypeRole::kStorage;
  return id;
}

void own_storage(Heap& heap, NodeId owner, uint64_t slot, NodeId storage, trace::TypeId type, trace::StringId field) {
  if (storage == trace::kNoNode) return;
  if (heap.claim(storage)) heap.set_type(storage, type);
  heap.add_edge(owner, slot, storage, field, trace::Strength::kStrong);
}

void own_whole_storage(Heap& heap, NodeId owner, uint64_t slot, NodeId storage, trace::TypeId type,
                       trace::StringId field) {
  if (storage == trace::kNoNode) return;
  own_storage(heap, owner, slot, storage, type, field);
  heap.explain(heap.blocks()[storage].address, heap.blocks()[storage].size);
}

void add_weak_slot(Heap& heap, uint64_t slot, NodeId target) {
  if (heap.is_explained(slot)) return;
  NodeId holder = heap.block_at(slot);
  if (holder == trace::kNoNode && heap.module_at(slot) != nullptr) holder = heap.global_at(slot);
  heap.add_edge(holder, slot, target, 0, trace::Strength::kWeak);
}

std::string element_name(uint64_t index) {
  return index < kFirstUnnumberedElement ? fmt::format("[{}]", index) : "[*]";
}

trace::StringId ElementNames::operator[](uint64_t index) {
  index = std::min(index, kFirstUnnumberedElement);
  if (index >= names_.size()) names_.resize(index + 1);
  if (names_[index] == 0) names_[index] = catalog_.intern_field(element_name(index), trace::kElement);
  return names_[index];
}

}  // namespace heapscope::snapshot

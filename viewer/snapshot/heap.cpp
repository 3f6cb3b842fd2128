#include "snapshot/heap.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "names/known_code.h"
#include "support/text.h"
#include "symbols/demangle.h"

namespace heapscope::snapshot {

using trace::kNoNode;

std::string_view file_name(const LoadedModule& module) { return base_name(module.file->path()); }

Heap::Heap(StoppedProcess process, trace::Catalog& catalog)
    : process_(std::move(process)),
      catalog_(catalog),
      memory_(process_, process_.blocks.size()),
      index_(process_.blocks),
      claimed_(process_.blocks.size()) {
  for (const LoadedModule& module : process_.modules) {
    for (const symbols::Segment& segment : module.file->segments()) {
      module_ranges_.push_back({{module.bias + segment.begin, module.bias + segment.end}, &module});
    }
  }
  std::sort(module_ranges_.begin(), module_ranges_.end(),
            [](const ModuleRange& a, const ModuleRange& b) { return a.range.begin < b.range.begin; });
}

std::string Heap::read_string(uint64_t address, size_t limit) {
  std::string text;
  std::array<char, 64> piece;
  while (text.size() < limit) {
    // Aligned pieces, so that none reaches into an unreadable page after the text.
    const size_t size = std::min(piece.size() - address % piece.size(), limit - text.size());
    if (!read(address, std::as_writable_bytes(std::span(piece.data(), size)))) return {};
    const size_t length = strnlen(piece.data(), size);
    text.append(piece.data(), length);
    if (length < size) break;
    address += size;
  }
  return text;
}

const ObjectTag& Heap::tag(NodeId block) const {
  static constexpr ObjectTag kUntagged;
  const uint32_t index = block < process_.tag_of_block.size() ? process_.tag_of_block[block] : 0;
  return index == 0 ? kUntagged : process_.tags[index];
}

const LoadedModule* Heap::module_at(uint64_t address) const {
  const auto found = std::partition_point(module_ranges_.begin(), module_ranges_.end(),
                                          [&](const ModuleRange& one) { return one.range.end <= address; });
  return found != module_ranges_.end() && found->range.contains(address) ? found->module : nullptr;
}

const CallStack& Heap::call_stack_of(const StoppedThread& thread) {
  const auto [entry, is_new] = call_stacks_.try_emplace(&thread);
  if (is_new) entry->second = unwind(process_, memory_, thread);
  return entry->second;
}

bool Heap::is_library(const LoadedModule& module) const {
  return &module != &process_.modules.front() && module.file->owner() != names::CodeOwner::kProgram;
}

bool Heap::claim(NodeId block) {
  if (claimed_[block]) return false;
  claimed_[block] = true;
  return true;
}

uint32_t Heap::add_tag(const ObjectTag& tag) {
  process_.tags.push_back(tag);
  return process_.tags.size() - 1;
}

void Heap::set_tag(NodeId block, uint32_t tag) {
  process_.tag_of_block.resize(process_.blocks.size());
  process_.tag_of_block[block] = tag;
  process_.blocks[block].type = process_.tags[tag].type;
}

void Heap::set_type(NodeId block, trace::TypeId type) {
  trace::TypeId& current = process_.blocks[block].type;
  if (current == 0 || tag(block).runtime != Runtime::kHooks) {
    current = type;
  } else if (!catalog_.types[current].has_layout && catalog_.types[type].has_layout) {
    trace::Type named = catalog_.types[type];
    named.name = catalog_.types[current].name;
    named.language = catalog_.types[current].language;
    catalog_.edit_type(current) = std::move(named);
  }
}

void Heap::set_counts(const trace::Counts& counts) {
  count_index_.resize(process_.blocks.size(), kNoNode);
  uint32_t& index = count_index_[counts.node];
  if (index == kNoNode) {
    index = static_cast<uint32_t>(counts_.size());
    append(counts_, {});
  }
  counts_[index] = counts;
}

const trace::Counts* Heap::counts(NodeId block) const {
  return block < count_index_.size() && count_index_[block] != kNoNode ? &counts_[count_index_[block]] : nullptr;
}

void Heap::set_runtime_owned(NodeId block) { process_.blocks[block].flags |= trace::kRuntimeOwned; }

NodeId Heap::new_root(const trace::Root& root, Range range) {
  roots_.push_back(root);
  root_ranges_.push_back(range);
  return static_cast<NodeId>(process_.blocks.size() + roots_.size() - 1);
}

NodeId Heap::global_at(uint64_t address, trace::TypeId type) {
  const LoadedModule* module = module_at(address);
  if (module == nullptr) return add_root(trace::RootKind::kMapping, "anonymous memory");
  const std::optional<symbols::Symbol> symbol = module->file->symbol_at(address - module->bias);
  const uint64_t begin = module->bias + (symbol ? symbol->address : 0);
  const auto [entry, is_new] = global_by_address_.try_emplace(begin);
  if (is_new) {
    // Without a symbol, an edge's offset is the address in the module's file.
    const std::string name = symbol ? symbols::demangle(symbol->name) : fmt::format("data of {}", file_name(*module));
    entry->second = new_root({trace::RootKind::kGlobal, catalog_.intern(name), 0, is_library(*module)},
                             {begin, begin + (symbol ? symbol->size : UINT32_MAX)});
  }
  if (symbol && type != 0) roots_[entry->second - process_.blocks.size()].type = type;
  return entry->second;
}

NodeId Heap::add_root(trace::RootKind kind, std::string_view name, bool is_library) {
  const trace::StringId id = catalog_.intern(name);
  const auto [entry, is_new] = root_by_name_.try_emplace(std::tuple(kind, id, is_library));
  if (is_new) entry->second = new_root({kind, id, 0, is_library}, {});
  return entry->second;
}

Range Heap::range_of(NodeId node) const {
  if (node >= process_.blocks.size()) return root_ranges_[node - process_.blocks.size()];
  const trace::Block& block = process_.blocks[node];
  return {block.address, block.address + block.size + block.slack};
}

void Heap::add_edge(NodeId from, uint64_t slot, NodeId to, trace::StringId field, trace::Strength strength,
                    trace::EdgeFlags more_flags) {
  if (slot != 0) explain(slot, kWordSize);
  if (from == kNoNode || to >= process_.blocks.size()) return;
  if (!declared_edge_at_.empty()) {
    if (const auto declared = declared_edge_at_.find(slot); declared != declared_edge_at_.end()) {
      edges_[declared->second].field = field;
      edges_[declared->second].flags = catalog_.field_flags(field);
      return;
    }
  }
  const Range source = range_of(from);
  const auto offset = static_cast<uint32_t>(source.contains(slot) ? slot - source.begin : 0);
  const trace::EdgeFlags flags = catalog_.field_flags(field) | more_flags;
  edges_.add({from, {to, field, offset, strength, flags}, slot});
}

void Heap::add_declared_edge(NodeId from, uint64_t slot, NodeId to) {
  add_edge(from, slot, to, 0, trace::Strength::kStrong);
  if (slot != 0) declared_edge_at_[slot] = edges_.size() - 1;
}

void Heap::note(std::string_view line) {
  if (std::ranges::find(notes_, line) == notes_.end()) notes_.emplace_back(line);
}

trace::Snapshot Heap::finish(ScannedEdges scanned) && {
  // The tables that only the readers needed are freed first, since the edges are about to need the memory.
  std::ignore = BlockIndex(std::move(index_));
  std::ignore = CachedMemory(std::move(memory_));
  explained_ = {};

  trace::Snapshot snapshot;
  snapshot.blocks = std::move(process_.blocks);
  snapshot.roots = std::move(roots_);
  snapshot.info.overdue = std::move(overdue_);
  for (const auto& [type, bytes] : spare_) snapshot.spare.push_back({type, bytes});
  snapshot.counts.reserve(counts_.size());
  for (const uint32_t index : count_index_) {
    if (index != kNoNode) snapshot.counts.push_back(counts_[index]);
  }
  counts_ = std::vector<trace::Counts>();
  count_index_ = std::vector<uint32_t>();
  std::move(edges_).merge_into(snapshot, std::move(scanned));
  return snapshot;
}

}  // namespace heapscope::snapshot

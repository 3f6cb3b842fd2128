#include "readers/native/native_reader.h"

#include <algorithm>

#include "names/known_code.h"
#include "readers/dwarf/standard_library.h"
#include "readers/dwarf/walk.h"
#include "readers/native/frames.h"
#include "readers/qt/qt_reader.h"
#include "readers/rust/orphans.h"
#include "readers/rust/rust_pointers.h"
#include "readers/rust/tasks.h"
#include "symbols/debug_info.h"

namespace heapscope::readers {
namespace native {
namespace {

// A program that links the C++ library statically has its tables for exceptions.
bool may_have_vtables(const LoadedModule& module) {
  return names::is_file_of(names::Library::kCpp, module.file->path()) ||
         (module.file->has_section(".gcc_except_table") &&
          (!module.file->is_system_library() || module.file->describes_types()));
}

void read_globals(Walk& walk, const LoadedModule& module) {
  std::span<const symbols::Segment> segments = module.file->segments();
  for (const symbols::Symbol& symbol : module.file->variables()) {
    bool is_writable = std::any_of(segments.begin(), segments.end(), [&](const symbols::Segment& segment) {
      return segment.writable && Range{segment.begin, segment.end}.contains(symbol.address);
    });
    uint64_t address = module.bias + symbol.address;
    if (!is_writable || !points_at_block(walk.heap(), {address, address + symbol.size})) continue;
    symbols::DebugInfo* info = module.file->debug_info();
    Die variable = info ? info->definitions().variable_at(symbol.address) : Die();
    NativeType& type = walk.types().of(variable.type());
    if (type.size == 0 || type.size > symbol.size) continue;
    walk.read_later({walk.heap().global_at(address, walk.types().id(type)), address}, type);
  }
}

// Returns false if the block is sure to have no vtable.
bool adopt_counted(Walk& walk, NodeId node, bool has_vtables) {
  const StackType& allocated = walk.stack_type(node);
  const trace::Block& block = walk.block(node);
  if (allocated.kind == StackType::Kind::kRustCounted) {
    uint64_t offset = rust_value_offset(walk.types().alignment(*allocated.type));
    adopt_rust_counted(walk, {node, allocated.id, allocated.type, block.address + offset}, allocated.type->size);
    return false;
  }
  if (!has_vtables || block.size < kWordSize || !walk.vtables().starts_block(block)) return false;
  if (block.size >= 2 * kWordSize) walk.control_blocks().find(block.address);
  return true;
}

// A block without an owner of a known type may still reveal its own type.
Contents self_described(Walk& walk, NodeId node, bool has_vtable) {
  const StackType& allocated = walk.stack_type(node);
  const trace::Block& block = walk.block(node);
  if (allocated.kind == StackType::Kind::kObject && allocated.type && allocated.type->size == block.size)
    return {node, allocated.id, allocated.type, block.address};
  return has_vtable && allocated.kind == StackType::Kind::kUnknown ? walk.object_in(node, block.address, nullptr)
                                                                   : Contents{};
}

// All blocks are claimed before any is read, so that none gets its type from a pointer instead. Calling `contents_of`
// twice saves keeping a queue of them all.
void adopt_unclaimed(Walk& walk, const auto& contents_of) {
  std::vector<bool> is_adopted(walk.heap().blocks().size());
  for (NodeId node = 0; node < is_adopted.size(); ++node) {
    if (!walk.heap().is_claimed(node) && walk.claim(contents_of(node))) is_adopted[node] = true;
  }
  for (NodeId node = 0; node < is_adopted.size(); ++node) {
    if (!is_adopted[node]) continue;
    walk.read_later(contents_of(node), Trust::kLikely);
    walk.run(Trust::kLikely);
  }
}

}  // namespace
}  // namespace native

struct NativeReader::State {
  explicit State(trace::Catalog& catalog) : catalog(catalog), types(catalog), paths(catalog), stacks(catalog, types) {}

  trace::Catalog& catalog;
  native::TypeTable types;
  native::FieldPaths paths;
  native::StackTypes stacks;
  std::optional<native::Walk> walk;  // from `read` to `review`
};

NativeReader::NativeReader(trace::Catalog& catalog) : state_(std::make_unique<State>(catalog)) {}
NativeReader::~NativeReader() = default;

void NativeReader::type_stacks(trace::Catalog& /*catalog*/, std::span<const trace::StackId> stacks,
                               std::span<symbols::ModuleFile* const> modules) {
  for (symbols::ModuleFile* module : modules) {
    if (module && module->describes_types()) state_->types.add_module(*module);
  }
  state_->stacks.add(stacks, modules);
}

native::Walk& NativeReader::walk_of(Heap& heap) {
  return state_->walk ? *state_->walk : state_->walk.emplace(heap, state_->types, state_->paths, state_->stacks);
}

void NativeReader::read(Heap& heap) {
  using native::Trust;
  const std::vector<LoadedModule>& modules = heap.process().modules;
  bool has_vtables = std::any_of(modules.begin(), modules.end(), native::may_have_vtables);
  bool has_types = std::any_of(modules.begin(), modules.end(),
                               [](const LoadedModule& module) { return module.file->describes_types(); });
  if (!has_vtables && !has_types) return;
  native::Walk& walk = walk_of(heap);
  qt::QtReader qt_reader(walk);
  auto for_each_unclaimed = [&](auto visit) {
    for (NodeId node = 0; node < heap.blocks().size(); ++node) {
      if (!heap.is_claimed(node)) visit(node);
    }
  };

  native::adopt_rust_tasks(walk);
  // Each pass over a large heap takes its time, so those that can find nothing are left out.
  const bool stacks_have_types = state_->stacks.has_any();
  std::vector<bool> has_vtable(heap.blocks().size());
  if (has_vtables || stacks_have_types) {
    for_each_unclaimed([&](NodeId node) {
      // Without debug information a vtable only names a block, and the verdict on a fork needs no inherited one named.
      if (!has_types && heap.process().is_exiting_fork && (heap.blocks()[node].flags & trace::kInherited) != 0) return;
      has_vtable[node] = native::adopt_counted(walk, node, has_vtables);
      // Reading the objects now saves fetching their memory again.
      if (walk.is_large_heap()) walk.run_cached();
    });
  }
  walk.run(Trust::kCertain);
  for (const LoadedModule& module : modules) {
    if (!module.file->describes_types()) continue;
    state_->types.add_module(*module.file);
    native::read_globals(walk, module);
  }
  walk.run(Trust::kCertain);
  if (has_vtables || stacks_have_types)
    native::adopt_unclaimed(walk, [&](NodeId node) { return native::self_described(walk, node, has_vtable[node]); });
  walk.run(Trust::kLikely);
  if (has_types) {
    native::read_frames(walk, state_->paths);
    native::adopt_unclaimed(walk, [&](NodeId node) {
      const trace::Block& block = heap.blocks()[node];
      native::NativeType* made = state_->stacks.made_on_line(block.stack, block.size);
      return made ? walk.object_in(node, block.address, made) : native::Contents{};
    });
  }
  walk.run(Trust::kGuess);
  qt_reader.finish();
  if (stacks_have_types) {
    for_each_unclaimed([&](NodeId node) {
      if (heap.blocks()[node].type == 0) heap.set_type(node, walk.stack_type(node).id);
    });
  }
  if (has_types && has_vtables) state_->stacks.learn_from(heap.blocks());
}

void NativeReader::review(Heap& /*heap*/, ScannedEdges& scanned) {
  if (!state_->walk) return;
  native::adopt_rust_orphans(*state_->walk, scanned);
  state_->walk->count_checker().settle(scanned);
  state_->walk.reset();
}

const trace::Type* NativeReader::find_struct(symbols::ModuleFile& module, std::string_view name) {
  symbols::DebugInfo* info = module.debug_info();
  native::Die found = info ? info->definitions().type_named(name) : native::Die();
  if (!found) return nullptr;
  state_->types.add_module(module);
  native::NativeType& type = state_->types.of(found);
  return type.die.is_record() && type.size != 0 ? &state_->catalog.types[state_->types.id(type)] : nullptr;
}

}  // namespace heapscope::readers

#include "readers/blocks/blocks_reader.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "abi/runtime_facts.h"
#include "protocol/events.h"
#include "readers/blocks/captures.h"
#include "readers/common/layout_check.h"
#include "readers/common/module_files.h"
#include "readers/common/reader.h"
#include "readers/objc/classes.h"
#include "snapshot/roots.h"

namespace heapscope::readers {
namespace blocks {
namespace {

using trace::kNoNode;
using trace::Strength;

using protocol::blocks::kCountMask;
using protocol::blocks::kHasHelpers;
using Cell = protocol::blocks::Cell<protocol::Remote>;

void set_size(trace::Type& type, uint64_t size) {
  type.has_layout = true;
  type.size = type.stride = size;
  type.alignment = kWordSize;
}

class BlockScan {
 public:
  // `runtime` is the module that copies blocks.
  BlockScan(Heap& heap, const ObjcReader& objc, trace::ModuleId runtime) : heap_(heap), objc_(objc), classes_(heap) {
    for (const LoadedModule& module : heap.process().modules) {
      if (module.id != runtime) continue;
      count_shift_ = module.file->find_symbol(protocol::blocks::kSignOfCountingInTwos) ? 1 : 0;
      is_objfw_ = objc::is_objfw_runtime(module);
    }
  }

  void read(NodeId node) { is_cell(node) ? read_cell(node) : read_literal(node); }

  void report_unknown_layouts() const {
    literals_.report(heap_);
    cells_.report(heap_);
  }

 private:
  struct Slot {
    uint64_t offset;
    trace::StringId field;
    Strength strength;
  };

  bool is_cell(NodeId node) const {
    return heap_.tag(node).runtime == Runtime::kBlocks && heap_.tag(node).handle == protocol::kBlockVariableHandle;
  }

  // The block that the value is the object of, if a hook knew it as one.
  NodeId object_at(uint64_t value) const {
    const NodeId node = heap_.block_at(value);
    if (node == kNoNode || heap_.blocks()[node].address + heap_.tag(node).offset != value) return kNoNode;
    const Runtime runtime = heap_.tag(node).runtime;
    return runtime == Runtime::kBlocks || runtime == Runtime::kObjc ? node : kNoNode;
  }

  void set_count(NodeId node, uint32_t flags) {
    const uint32_t count = (flags & kCountMask) >> count_shift_;
    const bool is_stuck = count == kCountMask >> count_shift_;
    heap_.set_counts({.node = node,
                      .strong = count,
                      .state = is_stuck ? trace::ObjectState::kImmortal : trace::ObjectState::kLive,
                      .manual = true});
  }

  // A variable of a type that needs helpers follows their two addresses. Only under ARC does it retain its value.
  void read_cell(NodeId node) {
    const trace::Block& block = heap_.blocks()[node];
    const std::optional<Cell> cell = heap_.read<Cell>(block.address);
    if (!cells_.count(cell && cell->forwarding == block.address && block_fits(block, cell->size))) return;
    set_count(node, cell->flags);
    heap_.explain(block.address, sizeof(Cell));
    const uint64_t slot = block.address + sizeof(Cell) + 2 * kWordSize;
    if ((cell->flags & kHasHelpers) == 0 || slot + kWordSize != block.address + cell->size) return;
    const NodeId target = object_at(word_at(heap_, slot));
    if (target == kNoNode) return;
    const Strength strength = is_objfw_ ? Strength::kRaw : Strength::kUnowned;
    heap_.add_edge(node, slot, target, heap_.catalog().intern("value"),
                   objc_.is_weak_capture(slot) ? Strength::kWeak : strength);
  }

  void read_literal(NodeId node) {
    const trace::Block& block = heap_.blocks()[node];
    const std::optional<Literal> literal = heap_.read<Literal>(block.address);
    const uint64_t size = literal ? word_at(heap_, literal->descriptor + kWordSize) : 0;
    if (!literals_.count(literal && literal->function == heap_.tag(node).handle && block_fits(block, size))) return;
    set_count(node, literal->flags);
    const auto [entry, is_new] = captures_.try_emplace(literal->function);
    if (is_new) entry->second = learn_captures(*literal, size, heap_.tag(node).type);
    // Dispatch's own block for a work item starts with this number, and owns the program's block.
    constexpr uint64_t kWorkItemMark = 0xd159b10c;
    const bool is_work_item =
        size > sizeof(Literal) && word_at(heap_, block.address + sizeof(Literal)) == kWorkItemMark;
    for (const auto& [offset, field, declared] : entry->second) {
      const uint64_t slot = block.address + offset, value = word_at(heap_, slot);
      const NodeId object = object_at(value);
      if (field == 0 && object == kNoNode) continue;
      Strength strength = declared == Strength::kStrong ? classes_.owning(value) : declared;
      if (object != kNoNode && (is_cell(object) || is_work_item)) strength = Strength::kStrong;
      heap_.add_edge(node, slot, heap_.block_at(value), field,
                     objc_.is_weak_capture(slot) ? Strength::kWeak : strength);
    }
  }

  // Also completes the type's layout.
  std::vector<Slot> learn_captures(const Literal& literal, uint64_t size, trace::TypeId id) {
    const uint64_t helper = (literal.flags & kHasHelpers) != 0 ? word_at(heap_, literal.descriptor + 2 * kWordSize) : 0;
    const std::map<uint64_t, Capture> kinds = captures_in_helper_name(function_at(heap_, helper));
    trace::Type& type = heap_.catalog().edit_type(id);
    set_size(type, size);
    std::vector<Slot> slots;
    for (uint64_t offset = sizeof(Literal); offset + kWordSize <= size; offset += kWordSize) {
      const auto kind = kinds.find(offset);
      const Strength strength = kind != kinds.end() ? strength_of(kind->second) : Strength::kRaw;
      if (type.fields.empty()) slots.push_back({offset, 0, strength});
      for (trace::Field& field : type.fields) {
        if (field.offset != offset || field.strength == Strength::kNone) continue;
        field.strength = strength;
        slots.push_back({offset, heap_.catalog().intern(field.name), strength});
      }
    }
    return slots;
  }

  Strength strength_of(Capture capture) const {
    if (capture == Capture::kWeak) return Strength::kWeak;
    return capture == Capture::kObject && !is_objfw_ ? Strength::kRaw : Strength::kStrong;
  }

  Heap& heap_;
  const ObjcReader& objc_;
  objc::Classes classes_;
  LayoutCheck literals_{"the runtime's blocks", "they have no captures and no counts"};
  LayoutCheck cells_{"the runtime's __block variables", "they have no counts"};
  int count_shift_ = 0;    // later versions of libBlocksRuntime count in twos
  bool is_objfw_ = false;  // which alone retains captured objects, and may run ARC code
  absl::flat_hash_map<uint64_t, std::vector<Slot>> captures_;  // by the block's function
};

void describe_variable(trace::Type& type) {
  type.kind = "variable";
  type.weaken_advice = "set the variable to nil when the block is done";
}

void describe_block(trace::Type& type, std::span<symbols::ModuleFile* const> modules) {
  if (type.role == trace::TypeRole::kClosure) return;
  const protocol::Word frame = type.key;
  type.kind = "closure";
  type.role = trace::TypeRole::kClosure;
  type.weaken_advice = "capture a __weak variable or, without ARC, a __block one";
  const uint32_t id = protocol::module_of(frame);
  if (id >= modules.size() || modules[id] == nullptr) return;
  const uint64_t function = protocol::offset_of(frame) - 1;
  name_block(*modules[id], function, type);
  // Swift hands a closure to Dispatch inside a block, whose function is a thunk.
  if (const auto symbol = modules[id]->symbol_at(function); symbol && symbol->name.starts_with("$s")) {
    type.name = "closure passed to Dispatch";
    type.weaken_advice = "capture it with [weak ...]";
  }
  type.fields = declared_captures(*modules[id], function);
  for (const trace::Field& field : type.fields) set_size(type, std::max(type.size, field.offset + field.size));
}

// The module that copies blocks to the heap, or null.
const LoadedModule* runtime_of_blocks(const Heap& heap) {
  for (const std::string_view name : {"libobjfwrt.", "libBlocksRuntime."}) {
    if (const LoadedModule* module = module_named(heap, name)) return module;
  }
  return nullptr;
}

// Gives each walked block or __block variable the tag that a hook would have given it. A block's class is the
// runtime's, and its descriptor has its size. A variable points at itself, and has its size too.
void tag_walked_blocks(Heap& heap, const LoadedModule& runtime) {
  const std::optional<symbols::Symbol> heap_class = runtime.file->find_symbol("_NSConcreteMallocBlock");
  if (!heap_class) return;
  const std::vector<symbols::ModuleFile*> files = files_by_id(heap);
  absl::flat_hash_map<uint64_t, uint32_t> tags;  // by handle
  const auto tag = [&](NodeId node, uint64_t handle, const auto& make_type) {
    uint32_t& known = tags[handle];
    if (known == 0) known = heap.add_tag({Runtime::kBlocks, handle, 0, make_type()});
    heap.set_tag(node, known);
  };
  for (NodeId node = 0; node < heap.blocks().size(); node++) {
    const trace::Block& block = heap.blocks()[node];
    if (!is_walked(block) || heap.is_claimed(node)) continue;
    const Literal literal = heap.read<Literal>(block.address).value_or(Literal{});
    const Cell cell = heap.read<Cell>(block.address).value_or(Cell{});
    const LoadedModule* home =
        literal.isa == runtime.bias + heap_class->address ? heap.module_at(literal.function) : nullptr;
    if (home != nullptr && block_fits(block, word_at(heap, literal.descriptor + kWordSize))) {
      tag(node, literal.function, [&] {
        const protocol::Word frame = protocol::make_frame(home->id, literal.function + 1 - home->bias);
        const size_t known_types = heap.catalog().types.size();
        const trace::TypeId id = heap.catalog().intern_type("Blocks", protocol::kUnnamedBlock, frame);
        if (id >= known_types) describe_block(heap.catalog().edit_type(id), files);
        return id;
      });
    } else if (cell.isa == 0 && cell.forwarding == block.address && cell.size > sizeof cell &&
               block_fits(block, cell.size) && (cell.flags & kCountMask) != 0) {
      tag(node, protocol::kBlockVariableHandle, [&] {
        const trace::TypeId id = heap.catalog().intern_type("Blocks", "__block variable");
        describe_variable(heap.catalog().edit_type(id));
        return id;
      });
    }
  }
}

}  // namespace
}  // namespace blocks

void BlocksReader::read(Heap& heap) {
  const LoadedModule* runtime = heap.has_walked_blocks() ? blocks::runtime_of_blocks(heap) : nullptr;
  if (runtime != nullptr) blocks::tag_walked_blocks(heap, *runtime);
  const std::span<const ObjectTag> tags = heap.process().tags;
  if (std::none_of(tags.begin(), tags.end(), [](const ObjectTag& tag) { return tag.runtime == Runtime::kBlocks; })) {
    return;
  }
  std::optional<blocks::BlockScan> scan;
  for (NodeId node = 0; node < heap.blocks().size(); node++) {
    if (heap.tag(node).runtime != Runtime::kBlocks || heap.tag(node).type == 0 || !heap.claim(node)) continue;
    if (!scan)
      scan.emplace(heap, objc_,
                   runtime != nullptr ? runtime->id : allocating_module(heap.catalog(), heap.blocks()[node]));
    scan->read(node);
  }
  if (scan) scan->report_unknown_layouts();
}

void BlocksReader::type_stacks(trace::Catalog& catalog, std::span<const trace::StackId> /*stacks*/,
                               std::span<symbols::ModuleFile* const> modules) {
  for (; first_unseen_type_ < catalog.types.size(); first_unseen_type_++) {
    if (catalog.types[first_unseen_type_].language != "Blocks") continue;
    // Each process sends the hook's name again, so the catalog has to know the type by that name too.
    catalog.intern_type("Blocks", catalog.types[first_unseen_type_].name, catalog.types[first_unseen_type_].key);
    trace::Type& type = catalog.edit_type(first_unseen_type_);
    if (type.key != 0) {
      blocks::describe_block(type, modules);
    } else {
      blocks::describe_variable(type);
    }
  }
}

}  // namespace heapscope::readers

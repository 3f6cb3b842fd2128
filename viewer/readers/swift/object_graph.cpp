#include "readers/swift/object_graph.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>

#include <algorithm>

#include "readers/common/module_files.h"
#include "readers/swift/descriptions.h"
#include "readers/swift/dispatch_objects.h"
#include "readers/swift/mangling.h"
#include "readers/swift/references.h"
#include "readers/swift/runtime_blocks.h"
#include "readers/swift/tasks.h"
#include "readers/swift/timers.h"
#include "support/text.h"

namespace heapscope::readers::swift {
namespace {

using trace::kNoNode;
using trace::ObjectState;
using trace::Strength;

class ObjectGraph {
 public:
  explicit ObjectGraph(Heap& heap) : heap_(heap), facts_(heap.blocks().size()), strong_edges_(heap.blocks().size()) {}

  void add() {
    describe_allocated_types();
    find_objects();
    find_objects_in_use();
    add_tasks_and_dispatch();
    for (NodeId block = 0; block < facts_.size(); block++) {
      if (has(block, kObject)) add_fields(block);
    }
    add_variables();
    for (NodeId block = 0; block < facts_.size(); block++) {
      has(block, kObject) ? add_counts(block) : add_runtime_block(block);
    }
    for (const auto& [block, context] : contexts_) name_context(block, *context);
    add_timer_loops(heap_, timers_);
    descriptions_.add_declared_types();
  }

 private:
  enum Fact : uint8_t {
    kObject = 1,
    kInUse = 2,  // a stack or register points into it
    kHasRawPointer = 4,
    kIsBox = 8,  // held other than as a function's context
    kSideTable = 16,
  };

  bool has(NodeId block, Fact fact) const { return (facts_[block] & fact) != 0; }
  uint64_t address_of(NodeId block) const { return heap_.blocks()[block].address; }
  abi::CountWord header_of(uint64_t object) const { return {metadata_.word(object + abi::kCountsOffset)}; }

  // `layout` also knows the classes whose objects are all gone.
  void describe_allocated_types() {
    for (const ObjectTag& tag : heap_.process().tags) {
      if (tag.runtime != Runtime::kSwift) continue;
      is_hooked_ = true;
      if (metadata_.kind_of(tag.handle) != abi::MetadataKind::kClass || tag.type == 0) continue;
      const trace::Type& known = heap_.catalog().types[tag.type];
      if (!known.has_layout) descriptions_.of_object(instances_.of_class_metadata(tag.handle), known.name);
    }
  }

  void find_objects() {
    bool found_any = false;
    for (NodeId block = 0; block < facts_.size(); block++) {
      const bool is_unseen = is_walked(heap_.blocks()[block]);
      const bool is_object =
          is_hooked_ && !is_unseen ? heap_.tag(block).runtime == Runtime::kSwift : looks_like_object(block);
      if (!is_object || !heap_.claim(block)) continue;
      facts_[block] |= kObject;
      found_any |= !is_unseen;
    }
    const bool is_static = module_named(heap_, "libswiftCore.so") == nullptr;
    if (!is_hooked_ && found_any) {
      heap_.note(fmt::format("its Swift runtime {}, so objects have types only in snapshots, and no --refcounts",
                             is_static ? "is linked statically and stripped" : "is of an unknown version"));
    } else if (is_hooked_ && is_static && !heap_.catalog().settings.refcounts.empty()) {
      heap_.note(
          "its Swift runtime is linked statically, so --refcounts misses retains through weak and unowned references");
    }
  }

  // Tests a block that no hook saw. The runtime's own tables may start with metadata too, but continue with an address.
  bool looks_like_object(NodeId block) const {
    const uint64_t object = address_of(block), size = heap_.blocks()[block].size;
    const uint64_t metadata = metadata_.word(object);
    const abi::CountWord counts = header_of(object);
    if (size < abi::kHeaderSize || metadata % kWordSize != 0 || !heap_.read<uint64_t>(metadata)) return false;
    if (counts.side_table() != 0 ? metadata_.word(counts.side_table()) != object : counts.bits % 2 == 0) return false;
    const abi::MetadataKind kind = metadata_.kind_of(metadata);
    if (kind != abi::MetadataKind::kClass) {
      const bool is_heap_kind = kind >= abi::MetadataKind::kContext && kind <= abi::MetadataKind::kErrorBox;
      return is_heap_kind && heap_.module_at(metadata_.word(metadata - 2 * kWordSize)) != nullptr;  // its destroyer
    }
    const uint64_t descriptor = metadata_.descriptor_of(metadata);
    return heap_.module_at(descriptor) != nullptr && metadata_.context_kind(descriptor) == abi::ContextKind::kClass &&
           metadata_.instance_size_of(metadata) >= abi::kHeaderSize && metadata_.instance_size_of(metadata) <= size &&
           !images_.module_of(descriptor).empty();
  }

  void find_objects_in_use() {
    const auto mark = [&](uint64_t word) {
      if (const NodeId block = heap_.block_at(abi::object_in(word)); block != kNoNode) facts_[block] |= kInUse;
    };
    for (const StoppedThread& thread : heap_.process().threads) {
      std::for_each(thread.registers.begin(), thread.registers.end(), mark);
      for (const uint64_t word : stack_words(heap_, thread)) mark(word);
    }
  }

  abi::SideTable counts_of(uint64_t object) const {
    const abi::CountWord header = header_of(object);
    return header.side_table() != 0 ? metadata_.at<abi::SideTable>(header.side_table())
                                    : abi::SideTable{.counts = header};
  }

  void add_tasks_and_dispatch() {
    for (NodeId block = 0; block < facts_.size(); block++) {
      // Each of them starts with the address of its class.
      if (heap_.is_claimed(block) || heap_.module_at(metadata_.word(address_of(block))) == nullptr) continue;
      tasks_.read(block);
      dispatch_.read(block);
      read_closure_in_block(heap_, block, references_);
    }
    tasks_.report_unknown_layouts();
    dispatch_.report_unknown_layouts();
  }

  // The fields of an object whose deinit has begun may dangle, so they are not followed as references.
  void add_fields(NodeId block) {
    const trace::Block& object = heap_.blocks()[block];
    const Instance& instance = instances_.of_object(object);
    if (instance.kind == Instance::Kind::kContext) {
      contexts_.emplace_back(block, &instance);
    } else {
      heap_.set_type(block, type_of_object(instance, object.address));
    }
    heap_.explain(object.address, abi::kHeaderSize);
    if (counts_of(object.address).counts.is_deinitialising()) return;
    references_.in_object(instance, block, has(block, kInUse));
    if (instance.kind == Instance::Kind::kClass) tasks_.read_holder(block);
  }

  trace::TypeId type_of_object(const Instance& instance, uint64_t object) {
    const auto [entry, is_new] = type_by_instance_.try_emplace(&instance);
    if (!is_new) return entry->second;
    if (instance.lacks_reflection) {
      heap_.note(
          "some Swift classes were built without reflection metadata, so their references have no names or strengths");
    }
    return entry->second =
               descriptions_.of_object(instance, abi::TypeNamer(metadata_).of_metadata(metadata_.word(object)));
  }

  void add_variables() {
    for (const LoadedModule& module : heap_.process().modules) {
      if (!has_swift_code(module.file)) continue;
      for (const symbols::Symbol& symbol : module.file->variables()) {
        const Type* type = symbol.size >= kWordSize ? type_of_variable(types_, symbol.name) : nullptr;
        if (type == nullptr || layouts_.of(*type).size != symbol.size) continue;
        references_.in_value(kNoNode, layouts_.of(*type), module.bias + symbol.address);
      }
    }
  }

  void add_reference(const Reference& reference) {
    const bool is_raw = reference.strength == Strength::kRaw;
    const uint64_t address = is_raw ? reference.word : abi::object_in(reference.word);
    const NodeId to = heap_.block_at(address);
    if (to == kNoNode) return;
    Strength strength = reference.strength;
    if (is_raw) {
      facts_[to] |= kHasRawPointer;
      if (reference.buffer_pointer != nullptr && address == address_of(to)) name_buffer(to, *reference.buffer_pointer);
      if (dispatch_.is_idle_source(to) && type_name_of(reference.holder).starts_with("Dispatch."))
        strength = Strength::kStrong;
    } else if (strength == Strength::kWeak) {
      if (address != address_of(to) || has(to, kObject)) return;
      facts_[to] |= kSideTable;
    } else if (address != address_of(to) || !has(to, kObject)) {
      strength = tasks_.is_task(address) ? Strength::kRaw : Strength::kUnknown;
    } else if (strength == Strength::kUnowned) {
      unowned_edges_[to]++;
    } else if (reference.function != 0) {
      function_of_[to] = reference.function;
    } else {
      facts_[to] |= kIsBox;
    }
    if (strength == Strength::kStrong) strong_edges_[to]++;
    const NodeId from = reference.holder != kNoNode ? reference.holder : heap_.global_at(reference.slot);
    heap_.add_edge(from, reference.slot, to, reference.field, strength);
  }

  std::string_view type_name_of(NodeId block) {
    return heap_.catalog().types[block != kNoNode ? heap_.blocks()[block].type : 0].name;
  }

  // It stays unclaimed, for a reader that knows what is in it.
  void name_buffer(NodeId block, const Type& pointer) {
    if (heap_.is_claimed(block) || heap_.blocks()[block].type != 0) return;
    trace::TypeId& type = buffer_types_[&pointer];
    if (type == 0) type = buffer_type(heap_.catalog(), pointer.name);
    heap_.set_type(block, type);
  }

  // Whether the closure only adapts the calling convention of another: "TR" marks such a thunk. Without symbols, any
  // closure that captures only a function may be one.
  bool is_wrapper(const Instance& context, uint64_t function) const {
    const std::vector<Member>& captures = context.fields.members;
    if (function == 0 || captures.size() != 1 || captures[0].layout->kind != ValueLayout::Kind::kFunction) return false;
    const std::string_view symbol = symbol_at(heap_, function);
    return symbol.empty() || contains_any(symbol, {"_TR", "TRTA"});
  }

  void add_counts(NodeId block) {
    const uint64_t object = address_of(block);
    const abi::SideTable table = counts_of(object);
    const auto known = unowned_edges_.find(block);
    const uint32_t unowned_edges = known != unowned_edges_.end() ? known->second : 0;
    trace::Counts counts{block, table.counts.strong(), table.counts.unowned()};
    if (table.counts.is_immortal()) {
      counts = {.node = block, .state = ObjectState::kImmortal};
    } else if (table.counts.is_deinitialising()) {
      // No bit says that deinit has ended. While it runs, a thread has the object, and the count is one too high.
      const bool runs = has(block, kInUse) && unowned_edges < counts.unowned;
      counts.state = runs ? ObjectState::kDeinitialising : ObjectState::kDeinitialised;
    }
    if (counts.state == ObjectState::kDeinitialised) {
      heap_.explain(object, heap_.blocks()[block].size + heap_.blocks()[block].slack);
    } else if (counts.unowned > 0) {
      counts.unowned--;
    }
    // C code, a block or a value without reflection data may own it, unless a pointer to it is known to own nothing.
    counts.manual = !has(block, kHasRawPointer) && unowned_edges == counts.unowned;
    if (const NodeId side = block_starting_at(heap_, header_of(object).side_table()); side != kNoNode) {
      heap_.add_edge(block, 0, side, 0, Strength::kRaw);
      heap_.add_edge(side, 0, block, 0, Strength::kWeak);
      add_side_table(side);
    }
    if (counts.strong > strong_edges_[block]) {
      if (type_name_of(block) == kTimerType) {
        timers_.push_back(block);
      } else if (is_foundations_own(heap_, heap_.blocks()[block])) {
        heap_.set_runtime_owned(block);
      }
    }
    counts.has_side_table = header_of(object).side_table() != 0;
    counts.weak = std::max(table.weak, 1U) - 1;
    heap_.set_counts(counts);
  }

  // Its pointer to the object keeps nothing alive, and dangles once that is freed.
  void add_side_table(NodeId block) {
    if (!heap_.claim(block)) return;
    heap_.set_type(block, type_of(RuntimeBlock::kSideTable, heap_.catalog()));
    heap_.explain(address_of(block), heap_.blocks()[block].size + heap_.blocks()[block].slack);
  }

  void add_runtime_block(NodeId block) {
    const trace::StackId stack = heap_.blocks()[block].stack;
    const auto [entry, is_new] = runtime_blocks_.try_emplace(stack);
    if (is_new)
      entry->second = {runtime_block_of(heap_.catalog(), stack, files_), buffer_type_of(heap_.catalog(), stack)};
    const auto [kind, buffer] = entry->second;
    if (buffer != 0 && heap_.blocks()[block].type == 0) heap_.set_type(block, buffer);
    if (has(block, kSideTable) || kind == RuntimeBlock::kSideTable) return add_side_table(block);
    if (kind == RuntimeBlock::kNone || !heap_.claim(block)) return;
    heap_.set_type(block, type_of(kind, heap_.catalog()));
    if (kind == RuntimeBlock::kBookkeeping) heap_.set_runtime_owned(block);
  }

  // Closures and boxes have the same kind of metadata; how one is held tells which it is.
  void name_context(NodeId block, const Instance& context) {
    const auto held = function_of_.find(block);
    const uint64_t function = held != function_of_.end() ? held->second : 0;
    const bool is_box = is_wrapper(context, function) || (has(block, kIsBox) && context.fields.members.size() <= 1);
    heap_.set_type(block, is_box ? descriptions_.of_box(context)
                                 : descriptions_.of_closure(context, heap_.blocks()[block].stack, function));
  }

  Heap& heap_;
  Images images_{heap_};
  const Metadata& metadata_ = images_.metadata();
  Types types_{images_};
  Layouts layouts_{types_};
  Instances instances_{layouts_};
  Descriptions descriptions_{heap_, instances_, layouts_};
  ReferenceFinder references_{heap_, layouts_, [this](const Reference& reference) { add_reference(reference); }};
  Tasks tasks_{heap_, layouts_, references_};
  DispatchObjects dispatch_{heap_};

  std::vector<symbols::ModuleFile*> files_ = files_by_id(heap_);
  bool is_hooked_ = false;
  std::vector<uint8_t> facts_;          // by block
  std::vector<uint32_t> strong_edges_;  // to each block
  std::vector<std::pair<NodeId, const Instance*>> contexts_;
  std::vector<NodeId> timers_;
  absl::flat_hash_map<NodeId, uint32_t> unowned_edges_;
  absl::flat_hash_map<const Instance*, trace::TypeId> type_by_instance_;
  absl::flat_hash_map<NodeId, uint64_t> function_of_;  // by context
  absl::flat_hash_map<const Type*, trace::TypeId> buffer_types_;
  absl::flat_hash_map<trace::StackId, std::pair<RuntimeBlock, trace::TypeId>> runtime_blocks_;  // or its buffer's type
};

}  // namespace

void add_objects(Heap& heap) { ObjectGraph(heap).add(); }

}  // namespace heapscope::readers::swift

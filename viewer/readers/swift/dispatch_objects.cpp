#include "readers/swift/dispatch_objects.h"

#include <fmt/core.h>

#include <cstddef>

#include "abi/blocks.h"
#include "readers/swift/runtime_blocks.h"

// The layouts are those of src/object_internal.h, queue_internal.h and event/event_internal.h in libdispatch's source.
namespace heapscope::readers::swift {
namespace {

using trace::kNoNode;
using trace::Strength;

struct DispatchClass {
  uint64_t disposers[2], type, name;
};

struct DispatchHeader {
  uint64_t dispatch_class;
  int32_t inner_references, outer_references;  // each is one less than there are
  uint64_t next, target, context, finalizer;
};

struct DispatchGroup {
  DispatchHeader header;
  uint64_t state, first_notification, last_notification;
};

// A queue or a source.
struct DispatchLane {
  static constexpr uint64_t kIsQueuedOrRunning = 0x40ffffffff;

  DispatchHeader header;
  uint64_t last_item, state, serial_number, label, flags, registration, locks, first_item;
};

// What the event loop knows of a source.
struct Registration {
  static constexpr uint64_t kIsArmed = 1;
  static constexpr uint8_t kNeedsNoEventLoop = 1;

  uint64_t type, inverted_source, state;
  uint32_t identifier;
  uint8_t filter, flags;
  uint32_t filter_flags, priority;
  uint64_t handlers[3];
};

// A function and its argument, waiting for a call. Whatever else is in a queue has a class where this has its flags.
struct Continuation {
  static constexpr uint64_t kHasBlock = 0x10, kAllFlags = 0xfff;

  uint64_t flags, priority, next, voucher, function, context, data[2];
};

// The module that has Dispatch. In a program that was linked with -static-stdlib, that is the executable.
const LoadedModule* dispatch_library(const Heap& heap) {
  if (const LoadedModule* shared = module_named(heap, "libdispatch.so")) return shared;
  const LoadedModule& program = heap.process().modules.front();
  const bool is_static = module_named(heap, "libswiftCore.so") == nullptr;
  return is_static && program.file->find_symbol("dispatch_async_f") ? &program : nullptr;
}

}  // namespace

DispatchObjects::DispatchObjects(Heap& heap) : heap_(heap), library_(dispatch_library(heap)) {}

void DispatchObjects::read(NodeId block) {
  constexpr size_t kLongestName = 32;
  const trace::Block& memory = heap_.blocks()[block];
  const uint64_t class_address = word_at(heap_, memory.address);
  if (library_ == nullptr || memory.size < sizeof(DispatchGroup) || heap_.module_at(class_address) != library_) return;
  const auto its_class = heap_.read<DispatchClass>(class_address).value_or(DispatchClass{});
  if (!symbol_at(heap_, class_address).starts_with("__OS_dispatch_") && library_->file->has_symbol_table()) return;
  if (heap_.module_at(its_class.name) != library_ || heap_.module_at(its_class.type) != nullptr || !heap_.claim(block))
    return;

  const std::string name = heap_.read_string(its_class.name, kLongestName);
  const trace::TypeId type = heap_.catalog().intern_type(kLanguage, "dispatch_" + name);
  if (!heap_.catalog().types[type].is_library) heap_.catalog().edit_type(type).is_library = true;
  heap_.set_type(block, type);
  if (name == "group") read_list(block, memory.address + offsetof(DispatchGroup, first_notification), "notifications");
  if (memory.size < sizeof(DispatchLane)) return;
  if (name == "source") read_source(block);
  if (name.starts_with("queue")) read_list(block, memory.address + offsetof(DispatchLane, first_item), "items");
}

void DispatchObjects::read_source(NodeId block) {
  constexpr std::string_view kHandlers[] = {"eventHandler", "cancelHandler", "registrationHandler"};
  const uint64_t address = heap_.blocks()[block].address;
  const auto source = heap_.read<DispatchLane>(address).value_or(DispatchLane{});
  const auto registration = heap_.read<Registration>(source.registration).value_or(Registration{});
  const NodeId record = heap_.block_at(source.registration);
  if (!layout_check_.count(record != kNoNode && ~registration.inverted_source == address) || !heap_.claim(record))
    return;

  trace::Catalog& catalog = heap_.catalog();
  const bool is_armed =
      (registration.state & Registration::kIsArmed) != 0 && (registration.flags & Registration::kNeedsNoEventLoop) == 0;
  const bool is_idle =
      !is_armed && (source.state & DispatchLane::kIsQueuedOrRunning) == 0 && source.header.outer_references == 0;
  heap_.set_type(record, storage_type(catalog, kLanguage, "dispatch_source_refs"));
  heap_.add_edge(block, address + offsetof(DispatchLane, registration), record, 0,
                 is_idle ? Strength::kStrong : Strength::kRaw);
  if (is_idle) {
    idle_sources_.insert(block);
  } else {
    heap_.add_edge(record, 0, block, catalog.intern("source"), Strength::kRaw);
  }
  if (is_armed)
    heap_.add_edge(heap_.add_root(trace::RootKind::kRuntime, "Dispatch's event loop"), 0, block, 0, Strength::kRaw);

  for (size_t index = 0; index < std::size(kHandlers); ++index) {
    const uint64_t handler = registration.handlers[index];
    const NodeId continuation = read_continuation(handler);
    if (continuation == kNoNode) continue;
    heap_.add_edge(record, source.registration + offsetof(Registration, handlers) + index * kWordSize, continuation,
                   catalog.intern(kHandlers[index]), Strength::kStrong);
    // These are left over from its use as an item of a queue.
    heap_.explain(handler + offsetof(Continuation, next), kWordSize);
    heap_.explain(handler + offsetof(Continuation, data), sizeof Continuation::data);
  }
}

// A thread may be taking an item out, so the list's owner is not the only one that keeps it.
void DispatchObjects::read_list(NodeId owner, uint64_t slot, std::string_view field) {
  for (uint64_t index = 0;; ++index) {
    const uint64_t address = word_at(heap_, slot);
    const NodeId item = read_continuation(address);
    if (item == kNoNode) return;
    const trace::StringId name =
        heap_.catalog().intern_field(fmt::format("{}{}", field, element_name(index)), trace::kElement);
    heap_.add_edge(owner, slot, item, name, Strength::kRaw);
    slot = address + offsetof(Continuation, next);
  }
}

// Returns the continuation's block, unless there is no continuation at the address or it has been read before.
NodeId DispatchObjects::read_continuation(uint64_t address) {
  const NodeId block = block_starting_at(heap_, address, sizeof(Continuation));
  const auto continuation = heap_.read<Continuation>(address);
  if (block == kNoNode || !continuation || continuation->flags > Continuation::kAllFlags || !heap_.claim(block))
    return kNoNode;
  heap_.set_type(block, type_of(RuntimeBlock::kContinuation, heap_.catalog()));
  heap_.add_edge(block, address + offsetof(Continuation, context), heap_.block_at(continuation->context), 0,
                 (continuation->flags & Continuation::kHasBlock) != 0 ? Strength::kStrong : Strength::kRaw);
  return block;
}

void read_closure_in_block(Heap& heap, NodeId block, ReferenceFinder& references) {
  struct Wrapper {
    protocol::blocks::Literal<protocol::Remote> literal;
    uint64_t function, context;
  };
  const trace::Block& memory = heap.blocks()[block];
  if (!block_fits(memory, sizeof(Wrapper))) return;
  const auto wrapper = heap.read<Wrapper>(memory.address).value_or(Wrapper{});
  const LoadedModule* home = heap.module_at(wrapper.literal.function);
  if (home == nullptr || (wrapper.literal.flags & protocol::blocks::kHasHelpers) == 0 ||
      heap.module_at(wrapper.function) == nullptr ||
      word_at(heap, wrapper.literal.descriptor + kWordSize) != sizeof wrapper || !has_swift_code(home->file)) {
    return;
  }
  references.add({block, memory.address + offsetof(Wrapper, context), wrapper.context, heap.catalog().intern("context"),
                  Strength::kStrong, wrapper.function});
}

}  // namespace heapscope::readers::swift

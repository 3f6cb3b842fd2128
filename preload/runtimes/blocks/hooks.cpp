#include "runtimes/blocks/hooks.h"

#include "abi/blocks.h"
#include "abi/runtime_facts.h"
#include "runtimes/common/hook_support.h"

namespace heapscope::preload::blocks {
namespace {

using Literal = protocol::blocks::Literal<protocol::Local>;
using Cell = protocol::blocks::Cell<protocol::Local>;

// The kinds of capture that a block's helpers pass to the runtime.
constexpr int kHoldsBlock = 7, kHoldsCell = 8, kHeldByCell = 128;

constinit TypedEvents events(protocol::Runtime::kBlocks);
HookedImage runtime_image;
int count_shift;  // later versions of the runtime count in twos

Original<Literal*(Literal*)> block_copy;
Original<void(Literal*)> block_release;
Original<void(void**, void*, int)> object_assign;
Original<void(void*, int)> object_dispose;
Original<Literal*(Literal*, void*)> copy_method, retain_method, release_method;

// The entry points may call each other, depending on what the compiler inlined. An inner call would repeat the outer
// one's event.
struct Change {
  const void* object;
  int32_t change;
  uint32_t before;
  bool operator==(const Change&) const = default;
};
HEAPSCOPE_THREAD_LOCAL Change last_change;
struct CallScope {
  ~CallScope() { last_change = {}; }
};

// 0 on the stack and for a global block.
template <typename Object>
uint32_t count_of(const Object* object) {
  return (__atomic_load_n(&object->flags, __ATOMIC_RELAXED) & protocol::blocks::kCountMask) >> count_shift;
}

uintptr_t handle_of(const Literal* block) { return reinterpret_cast<uintptr_t>(block->function); }
uintptr_t handle_of(const Cell* /*cell*/) { return protocol::kBlockVariableHandle; }

// Only the recorder has symbols, so it gets the function's frame and makes the name.
auto name_of(const Literal* block) {
  return [inside = handle_of(block) + 1](RingWriter& ring) {
    return TypeLabel{protocol::kUnnamedBlock, modules.frame_of(inside, modules.rule_for(inside, ring))};
  };
}

auto name_of(const Cell* /*cell*/) {
  return [](RingWriter& /*ring*/) { return std::string_view("__block variable"); };
}

template <typename Object>
void name(const Object* object) {
  events.name(object, reinterpret_cast<uintptr_t>(object), handle_of(object), name_of(object));
}

template <typename Object>
void count(const Caller& caller, const Object* object, int32_t change, uint32_t before) {
  if (before == 0 || !wants_counts() || !events.is_counted(handle_of(object), name_of(object))) return;
  if (last_change == Change{object, change, before}) return;
  last_change = {object, change, before};
  events.count(caller, object, reinterpret_cast<uintptr_t>(object), change, before);
}

void count(const Caller& caller, const Literal* block, int32_t change) {
  if (block != nullptr) count(caller, block, change, count_of(block));
}

Literal* name_if_new(const Literal* source, Literal* copy) {
  if (copy != source && copy != nullptr) name(copy);
  return copy;
}

Literal* on_block_copy(Literal* block) {
  const CallScope scope;
  count(this_caller(), block, 1);
  return name_if_new(block, block_copy(block));
}

void on_block_release(Literal* block) {
  const CallScope scope;
  count(this_caller(), block, -1);
  block_release(block);
}

Literal* on_copy_method(Literal* block, void* selector) {
  const CallScope scope;
  count(this_caller(), block, 1);
  return name_if_new(block, copy_method(block, selector));
}

template <auto& kMethod, int32_t kChange>
Literal* on_counting_method(Literal* block, void* selector) {
  const CallScope scope;
  count(this_caller(), block, kChange);
  return kMethod(block, selector);
}

void on_object_assign(void** slot, void* source, int kind) {
  const CallScope scope;
  if (source != nullptr && kind == kHoldsBlock) {
    count(this_caller(), static_cast<Literal*>(source), 1);
    object_assign(slot, source, kind);
    name_if_new(static_cast<Literal*>(source), static_cast<Literal*>(*slot));
  } else if (source != nullptr && (kind & (kHoldsCell | kHeldByCell)) == kHoldsCell) {
    const uint32_t before = count_of(static_cast<Cell*>(source)->forwarding);
    object_assign(slot, source, kind);
    // A new cell starts at two: one for its scope, and one for this block.
    const auto* cell = static_cast<Cell*>(*slot);
    if (before == 0) name(cell);
    count(this_caller(), cell, 1, before == 0 ? 1 : before);
  } else {
    object_assign(slot, source, kind);
  }
}

void on_object_dispose(void* object, int kind) {
  const CallScope scope;
  if (object != nullptr && kind == kHoldsBlock) {
    count(this_caller(), static_cast<Literal*>(object), -1);
  } else if (object != nullptr && (kind & (kHoldsCell | kHeldByCell)) == kHoldsCell) {
    const Cell* cell = static_cast<Cell*>(object)->forwarding;
    count(this_caller(), cell, -1, count_of(cell));
  }
  object_dispose(object, kind);
}

}  // namespace

void hook(const Image& image) {
  // GNUstep Base has substitutes with these names, which keep their counts elsewhere and copy no block of clang's.
  if (image.symbol("_Block_copy") == nullptr || image.symbol("NSAllocateObject") != nullptr ||
      !runtime_image.take(image)) {
    return;
  }
  count_shift = image.symbol(protocol::blocks::kSignOfCountingInTwos) != nullptr ? 1 : 0;
  const Redirection redirections[] = {block_copy.through("_Block_copy", on_block_copy),
                                      object_assign.through("_Block_object_assign", on_object_assign),
                                      block_release.through("_Block_release", on_block_release),
                                      object_dispose.through("_Block_object_dispose", on_object_dispose)};
  redirect(image, std::span(redirections).first(wants_counts() ? 4 : 2));
}

void* hook_method(std::string_view name, void* implementation) {
  const auto wrap = [&](auto& original, Literal* (*hook)(Literal*, void*)) {
    original.address = implementation;
    return reinterpret_cast<void*>(hook);
  };
  if (name == "copy") return wrap(copy_method, on_copy_method);
  if (name == "retain" && wants_counts()) return wrap(retain_method, on_counting_method<retain_method, 1>);
  if (name == "release" && wants_counts()) return wrap(release_method, on_counting_method<release_method, -1>);
  return implementation;
}

}  // namespace heapscope::preload::blocks

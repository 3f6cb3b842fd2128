#pragma once

#include <cstdint>

#include "modes/sampler.h"
#include "runtimes/common/known_types.h"
#include "session/session.h"

// What the hooks of Objective-C, blocks and GObject have in common.
namespace heapscope::preload {

// A function that a hook replaces.
template <typename Function>
struct Original {
  void* address = nullptr;

  template <typename... Arguments>
  [[gnu::always_inline]] auto operator()(Arguments... arguments) const {
    return reinterpret_cast<Function*>(address)(arguments...);
  }
  Redirection through(const char* name, Function* hook) {
    return {name, reinterpret_cast<const void*>(hook), &address};
  }
};

// Unlike `redirect`, this leaves the calls of all other images alone. The redirection needs no `original`.
void replace_import(const Image& image, const Redirection& redirection);

// A set of hooks has one set of originals, so it serves one library at a time.
class HookedImage {
 public:
  // False while another image has the hooks.
  bool take(const Image& image) {
    for (const link_map* map = Image::first(); map != nullptr; map = map->l_next) {
      if (map == map_ && map != image.map()) return false;
    }
    map_ = image.map();
    return true;
  }

 private:
  const link_map* map_ = nullptr;
};

// A closure has no name of its own, so the frame of its code goes with it.
struct TypeLabel {
  std::string_view name;
  protocol::Word function = 0;
};

// The hooks' view of one runtime's types. `name_of(ring)` is called the first time that a handle is seen, and gives a
// name or a TypeLabel.
class TypedEvents {
 public:
  explicit constexpr TypedEvents(protocol::Runtime runtime) : types_(runtime), runtime_(runtime) {}

  template <typename NameOf>
  [[gnu::always_inline]] bool is_counted(uintptr_t handle, NameOf name_of) {
    TypeState state = types_.find(handle);
    if (state == TypeState::kUnknown) [[unlikely]] {
      if (const Hook hook{}) state = announce(hook->ring, handle, TypeLabel{name_of(hook->ring)});
    }
    return state == TypeState::kCounted;
  }

  // `block` is 0 if it is not known where the object's block starts.
  template <typename NameOf>
  [[gnu::always_inline]] void name(const void* object, uintptr_t block, uintptr_t handle, NameOf name_of) {
    if (block != 0 && sampler.omits(block)) return;
    const Hook hook;
    if (!hook) return;
    if (types_.find(handle) == TypeState::kUnknown) [[unlikely]]
      announce(hook->ring, handle, TypeLabel{name_of(hook->ring)});
    hook->ring.write(protocol::Object{reinterpret_cast<uintptr_t>(object), block, runtime_, handle});
  }

  // Comes before the call that changes the count, which may free the object.
  [[gnu::noinline]] void count(Caller caller, const void* object, uintptr_t block, int32_t change,
                               uint32_t count) const {
    if (block != 0 && sampler.omits(block)) return;
    if (const Hook hook{}) {
      const uintptr_t address = block != 0 ? block : reinterpret_cast<uintptr_t>(object) | protocol::kWithinBlock;
      hook->write_with_stack(protocol::Count{address, change, count}, caller);
    }
  }

 private:
  TypeState announce(RingWriter& ring, uintptr_t handle, const TypeLabel& label) {
    return types_.announce(ring, handle, label.name, label.function);
  }

  KnownTypes types_;
  protocol::Runtime runtime_;
};

// Tells the user what cannot be seen. It may be called from `hook_runtimes`, also before any thread has a ring.
void remark(const char* line);
void send_early_remarks();

}  // namespace heapscope::preload

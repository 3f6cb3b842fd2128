#pragma once

#include <link.h>

#include <cstdint>
#include <span>

#include "platform/native/rule.h"
#include "protocol/shared_memory.h"
#include "system/linker.h"
#include "system/tracer_lock.h"
#include "transport/ring_writer.h"

namespace heapscope::preload {

// The loaded modules, as the recorder knows them. The loader allocates after it lists a module and frees the module's
// link_map after it unlists it, so its own calls of malloc and free reveal every change, even one that libc makes
// internally. The hook of that free waits for the TracerLock, which makes the list safe to read without the loader's
// lock.
class Modules {
 public:
  // Tells the recorder of new modules, and waits until it has opened their files, which may soon be deleted.
  // `running` is for a thread that is not inside the loader: the module of the code that it came from.
  void catch_up(RingWriter& ring, const TracerLock& lock, const link_map* running = nullptr);
  void notice_free(const void* block, RingWriter& ring, const TracerLock& lock);

  // As notice_free, for when the recorder is gone. Another thread may still be in a hook that reads the list.
  uint16_t forget(const void* block, const TracerLock& lock);

  // Called at the program's start: the modules so far stay loaded, so any thread may read them. An attach does not call
  // it, since a module that it finds may be in the middle of its dlopen, and be unloaded later.
  void note_first_modules(const TracerLock& /*lock*/) { first_modules_ = highest_index_; }

  // For a forked child, whose recorder knows the files already.
  void announce_again(RingWriter& ring, const TracerLock& lock);
  // For a new recording of this process.
  void forget_all(const TracerLock& lock);

  // The index of all code that lies in no module, such as a JIT compiler's.
  static constexpr uint16_t kGeneratedCode = protocol::kMaxLoadedModules;

  // Returns the cached rule, or learns and caches it.
  Rule rule_for(uintptr_t return_address, RingWriter& ring);

  protocol::Word frame_of(uintptr_t return_address, Rule rule) const {
    return return_address + frame_bases_[rule.module_index()];
  }

  enum class Stage : uint8_t { kAnnounced, kListed, kRelocated };

  // The observer is called under the TracerLock, twice for each module: when the loader has listed it, and when it is
  // first seen to be relocated, which is at the latest when new code first allocates.
  void (*observer)(const Image&, Stage) = nullptr;
  AddressRange loader;
  std::span<const std::byte> loader_state;  // for holds_loader_lock
  const link_map* allocator = nullptr;

 private:
  struct Entry {
    const link_map* map;
    uint32_t id;
    Stage stage;
  };

  uint16_t index_of(const link_map* map) const;
  void announce(uint16_t index, RingWriter& ring) const;
  void announce_generated_code(RingWriter& ring);
  void forget_generated_code(const TracerLock& lock);
  void tell_observer(const link_map* running);

  // Index 0 is no module's.
  protocol::Word frame_bases_[kGeneratedCode + 1] = {};
  Entry entries_[protocol::kMaxLoadedModules] = {};
  uint16_t highest_index_ = 0;
  uint16_t first_modules_ = 0;  // how many came with the program, if that is known
  bool has_announced_generated_code_ = false;
  bool has_rules_for_generated_code_ = false;
  bool has_unobserved_ = false;
  const link_map* last_announced_ = nullptr;
};

extern Modules modules;

}  // namespace heapscope::preload

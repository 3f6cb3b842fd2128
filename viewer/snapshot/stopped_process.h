#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "process/image.h"
#include "protocol/events.h"
#include "snapshot/leak_hints.h"
#include "trace/model/snapshot.h"

namespace heapscope::snapshot {

using process::LoadedModule;
using process::StoppedThread;
using protocol::RegionOwner;
using protocol::Runtime;

// Memory that came through mmap or sbrk. glibc's own calls (its heaps, thread stacks, the loader) pass no hook.
struct Region {
  uint64_t begin = 0;
  uint64_t end = 0;
  RegionOwner owner = RegionOwner::kProgram;
  trace::StackId stack = 0;
};

// What a hook said about a block when its object was made.
struct ObjectTag {
  Runtime runtime = Runtime::kNone;
  uint64_t handle = 0;  // the runtime's own name for the type: a metadata address, a class, a GType
  uint32_t offset = 0;  // of the object in its block
  trace::TypeId type = 0;
};

// Something that a runtime's hooks learned for its reader. Equal facts are kept once.
struct Fact {
  Runtime runtime = Runtime::kNone;
  uint32_t kind = 0;
  uint64_t subject = 0;
  uint64_t value = 0;
  auto operator<=>(const Fact&) const = default;  // NOLINT(modernize-use-nullptr): it sees a 0 that is not here
};

// An object that was counted through heapscope_retain and heapscope_release.
struct HookedObject {
  uint64_t block_address = 0;
  int64_t count = 1;
  std::vector<uint64_t> owners;  // as passed to the hook, once for each retain that stands
};

// All that the recorder knows about a process while its threads are stopped outside every hook.
struct StoppedProcess : process::ProcessImage {
  trace::ProcessId id = 0;
  std::vector<Region> regions;           // by address
  trace::ModuleId allocator_module = 0;  // the one whose malloc is in use
  bool is_exiting_fork = false;          // of which only the pages that it wrote are read, for the verdict alone
  bool has_unknown_blocks = false;       // after an attach, or a fork that ran no handlers
  std::vector<Range> unread_heap;        // what a walk of the heap could not divide into blocks
  std::vector<Range> runtime_heaps;      // mappings that a runtime has divided into blocks, and that are no roots

  std::vector<trace::Block> blocks;    // by address, each with the type that a hook gave it
  std::vector<uint32_t> tag_of_block;  // an index into `tags` for each block, unless none has a tag
  std::vector<ObjectTag> tags;         // the first is empty
  std::vector<Fact> facts;
  std::vector<HookedObject> hooked_objects;
  LeakHints hints;
};

// Puts further blocks, which have no tag, in their places.
void insert_blocks(StoppedProcess& process, std::vector<trace::Block> added);

}  // namespace heapscope::snapshot

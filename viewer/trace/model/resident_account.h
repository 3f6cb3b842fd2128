#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "trace/model/ids.h"

namespace heapscope::trace {

// What resident memory is used for. Every resident byte has one use.
enum class Use : uint8_t {
  kLiveBlocks,       // the requested bytes
  kRounding,         // their headers, and what the allocator adds to a request
  kFreeInUsedPages,  // between live blocks, so that the allocator cannot give it back
  kFreePages,        // the allocator's pages without a live block: free memory that it keeps, and its own tables
  kUndividedHeap,    // in place of those four, where not every block is known
  kMapped,           // anonymous memory that the program mapped itself
  kStacks,
  kGlobals,  // the writable data of modules
  kFiles,    // code, mapped files and shared memory
  kTracer,
  kUnseenMapping,  // anonymous memory whose mapping passed no hook
  kOther,
};
constexpr Use last_value(Use) { return Use::kOther; }

// A share of one use, with where it comes from. All shares together are the resident size.
struct ResidentShare {
  Use use = Use::kLiveBlocks;
  uint64_t bytes = 0;
  uint64_t count = 0;         // of blocks or regions
  uint64_t mapped_bytes = 0;  // kMapped: resident or not
  StackId stack = 0;          // kMapped
  StringId name = 0;          // kGlobals and kFiles: the file
};

// The blocks of one stack that lie on pages which are at least half empty.
struct Survivors {
  StackId stack = 0;
  uint64_t count = 0;
  uint64_t bytes = 0;
  uint64_t pinned_bytes = 0;  // their share of those pages' free bytes
};

enum class MemoryCall : uint8_t { kMmap, kMunmap, kMremap, kBrk, kMadvise, kOther };
constexpr MemoryCall last_value(MemoryCall) { return MemoryCall::kOther; }

// The calls of one kind that one stack has made so far. Those of an allocator other than glibc's have no stack.
struct MemoryCalls {
  MemoryCall call = MemoryCall::kMmap;
  StackId stack = 0;
  uint64_t count = 0;
  uint64_t bytes = 0;
};

// The resident memory of one process at one moment: at a snapshot, or near the largest that it was.
struct ResidentAccount {
  ProcessId process = 0;
  std::string name;  // the snapshot's, or "largest"
  Time time = 0;
  uint64_t resident_bytes = 0;  // the kernel's figure
  uint64_t swapped_bytes = 0;
  uint64_t lazily_freed_bytes = 0;  // resident, but given up with MADV_FREE
  std::vector<ResidentShare> shares;
  std::vector<Survivors> survivors;  // those that pin the most
  std::vector<MemoryCalls> calls;
};

}  // namespace heapscope::trace

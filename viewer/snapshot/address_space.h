#pragma once

#include <string>
#include <vector>

#include "platform/glibc/threads.h"
#include "process/cached_memory.h"
#include "snapshot/stopped_process.h"

namespace heapscope::snapshot {

enum class Owner : uint8_t {
  kTracer,
  kAllocator,       // its heaps, with the blocks in them
  kAllocatorState,  // its lists of free memory, in a module's data
  kStack,           // a running thread's, with its thread-local storage
  kFinishedStack,   // that of a thread which has ended
  kModuleData,
  kModuleCode,      // and constants
  kProgramMapping,  // from the program's own mmap or sbrk
  kFile,
  kKernel,
  kUnknown,  // anonymous memory whose mapping passed no hook
};

struct Area {
  Range range;
  Owner owner = Owner::kUnknown;
  LoadedModule module = {};  // for a part of a module
  trace::StackId stack = 0;  // for kProgramMapping
};

// The owner of each byte of a process. The roots and the resident account both start from this.
struct AddressSpace {
  std::vector<Area> areas;  // no two overlap; the surest come first
  platform::glibc::ThreadLists thread_lists;
  std::vector<std::string> notes;  // what did not fit its expected layout
};

// It needs the process's memory, mappings, modules and regions, and no block. The process need not be stopped.
AddressSpace divide_address_space(const StoppedProcess& process);

// The thread-local storage of the modules that were loaded at the start. It is an estimate, and rather too large.
Range static_storage_of(const process::ProcessImage& process, const StoppedThread& thread);

// "glibc", "jemalloc", ..., for the file that has the malloc.
std::string allocator_name_of(std::string_view path);

// heapscope's library, or the memory that it shares with the recorder.
bool is_tracers_file(std::string_view path);

// Valid while `memory` is.
platform::glibc::Memory glibc_view_of(process::CachedMemory& memory);

}  // namespace heapscope::snapshot

#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "process/kernel_references.h"
#include "process/mapping.h"
#include "protocol/events.h"
#include "symbols/module_file.h"
#include "trace/model/ids.h"

namespace heapscope::process {

// Another process's memory. Several threads may read it at once.
class Memory {
 public:
  virtual ~Memory() = default;
  // Copies up to the first byte that cannot be read, and returns how many it copied.
  virtual size_t read(uint64_t address, std::span<std::byte> into) = 0;

  // Appends those parts of a range within the mapping that may hold what the program wrote.
  virtual void add_written_parts(const Mapping& /*mapping*/, Range range, std::vector<Range>& parts) {
    append_range(parts, range);
  }

  template <typename T>
  std::optional<T> read_value(uint64_t address) {
    T value;
    return read(address, std::as_writable_bytes(std::span(&value, 1))) == sizeof value ? std::optional(value)
                                                                                       : std::nullopt;
  }
};

struct LoadedModule {
  trace::ModuleId id = 0;
  symbols::ModuleFile* file = nullptr;
  uint64_t bias = 0;  // address in the process = address in the file + bias
};

struct StoppedThread {
  int tid = 0;
  std::string name;
  uint64_t stack_pointer = 0;  // the lowest address in use, red zone included
  uint64_t thread_pointer = 0;
  std::vector<uint64_t> registers;  // the words of all those that may hold a pointer, in no order
  // Where unwinding starts. For a thread that asked for the snapshot, that is a frame below `stack_pointer`.
  protocol::FrameRegisters frame = {};
};

// A process at one moment. Whoever holds an image needs nothing from /proc, so it may also be a copy or a test's own.
struct ProcessImage {
  int pid = 0;
  Memory* memory = nullptr;
  std::vector<Mapping> mappings;      // as parse_mappings gives them
  std::vector<LoadedModule> modules;  // the executable first
  std::vector<StoppedThread> threads;
  std::vector<KernelReferences> kernel_references;
  bool is_cut = false;  // it is from a core that ends early, and lacks the memory at the highest addresses
};

}  // namespace heapscope::process

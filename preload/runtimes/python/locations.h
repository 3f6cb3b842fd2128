#pragma once

#include <cstdint>

#include "abi/python_lines.h"
#include "common/hash.h"
#include "protocol/events.h"
#include "runtimes/python/interpreter.h"
#include "transport/ring_writer.h"

namespace heapscope::preload::python {

using protocol::mix;

// Turns one thread's instructions into frames of the protocol. A frame is a hash of its function, file and line, so
// threads and processes agree on it without sharing a table or a lock. All zeros is its initial state.
class Locations {
 public:
  struct Location {
    uintptr_t instruction, code;
    protocol::Word frame;  // 0 for one that Python's own tracebacks leave out
    uint32_t frees;        // Interpreter::frees_at, when this was found
    uint16_t test_method;  // see test_method_offset
  };

  // The recorder is told of a new frame through the ring, and so before any stack that has it.
  [[gnu::always_inline]] const Location& find(uintptr_t code, uintptr_t instruction, RingWriter& ring) {
    Location& location = locations_[(instruction ^ instruction >> 12) / abi::kCodeUnitBytes % kLocations];
    if (location.instruction != instruction || location.code != code || location.frees != interpreter.frees_at(code))
        [[unlikely]] {
      location = look_up(code, instruction, ring);
    }
    return location;
  }

 private:
  static constexpr size_t kLocations = 4096, kFunctions = 512, kLongestName = 512, kLongestPath = 4096;

  struct Function {
    uintptr_t code;
    uint64_t hash;
    uint32_t frees;
    uint16_t test_method;
    abi::LineCursor lines;
  };

  struct Names {
    std::string_view function, file;  // side by side in `text_`
  };

  Location look_up(uintptr_t code, uintptr_t instruction, RingWriter& ring);
  Names names_of(uintptr_t code);

  Location locations_[kLocations];
  Function functions_[kFunctions];
  protocol::Word sent_[kLocations];
  char text_[kLongestName + kLongestPath];
};

}  // namespace heapscope::preload::python

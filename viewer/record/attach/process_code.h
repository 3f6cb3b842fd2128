#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "support/range_set.h"

struct Dwfl;
struct Dwfl_Module;

namespace heapscope::record {

// The code that a running process has mapped. A file that was replaced on disk is read from the process's memory.
// Failures throw Error.
class ProcessCode {
 public:
  enum class Owner { kProgram, kLibc, kLoader, kAllocator, kTracer };
  struct Frame {
    Owner owner;
    std::string_view function;  // in the C library, if it has a symbol
    bool is_interrupted;        // by a signal handler
  };

  explicit ProcessCode(int pid);

  // These concern the C library or the tracer's, if that is loaded.
  bool has(Owner library) const { return module_of(library) != nullptr; }
  bool exports(Owner library, std::string_view symbol) const;
  uint64_t address_of(Owner library, std::string_view symbol) const;
  Range range_of(Owner library) const;

  bool executable_has_malloc() const;

  // Innermost first, as far as unwind information leads.
  std::vector<Frame> stack_of(int stopped_tid);

 private:
  Dwfl_Module* module_of(Owner library) const { return library == Owner::kLibc ? libc_ : tracer_; }
  Frame describe(uint64_t address, bool is_interrupted);

  int pid_;
  std::unique_ptr<Dwfl, void (*)(Dwfl*)> session_;
  Dwfl_Module *libc_ = nullptr, *tracer_ = nullptr, *executable_ = nullptr;
  absl::flat_hash_map<Dwfl_Module*, Owner> owners_;
  absl::flat_hash_map<uint64_t, std::string_view> functions_;
};

}  // namespace heapscope::record

#pragma once

#include <absl/container/node_hash_map.h>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "readers/common/reader.h"

namespace heapscope::readers::swift {

// Makes a type for each function that tasks run and each place where they wait, so that like tasks are counted
// together.
class TaskNames {
 public:
  explicit TaskNames(Heap& heap) : heap_(heap) {}

  // `resumers` are the functions that will go on with the task and each of its callers, innermost first.
  trace::TypeId of_suspended(std::span<const uint64_t> resumers, bool is_queued);
  trace::TypeId of_running(uint64_t entry);
  trace::TypeId of_finished();

 private:
  struct Place {
    enum class Owner : uint8_t { kCompiler, kLibrary, kProgram };
    Owner owner = Owner::kCompiler;
    symbols::SourceLocation inner, outer;  // they differ where the await was inlined
  };

  const Place& place_at(uint64_t address);

  Heap& heap_;
  absl::node_hash_map<uint64_t, Place> places_;
};

}  // namespace heapscope::readers::swift

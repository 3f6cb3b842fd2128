#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "snapshot/address_space.h"

namespace heapscope::allocators {

// The process whose heap is walked, with the ways of reading it that the walkers share. Nothing in it is trusted.
class WalkedProcess {
 public:
  explicit WalkedProcess(const snapshot::StoppedProcess& process);
  WalkedProcess(const WalkedProcess&) = delete;

  const snapshot::StoppedProcess& image() const { return image_; }
  const snapshot::AddressSpace& space() const { return space_; }
  process::CachedMemory& memory() { return memory_; }

  // All zero if it cannot be read.
  template <typename T = uint64_t>
  T at(uint64_t address) {
    T value{};
    return memory_.read(address, std::as_writable_bytes(std::span(&value, 1))) ? value : T{};
  }

  // Calls `visit(address, word)` for each aligned word that is not zero, in their order.
  void for_each_word(Range range, const std::function<void(uint64_t address, uint64_t word)>& visit);

  bool is_mapped(Range range) const;                          // all of it, and readable
  std::vector<Range> memory_of(snapshot::Owner owner) const;  // ascending, with neighbours joined

  // Whether the thread may be in the middle of an allocator's function: it is running the code of that `module`, of
  // the C library or of the vDSO, or it sleeps on a lock in the allocator's `state`.
  bool may_be_allocating(const process::StoppedThread& thread, const process::LoadedModule& module,
                         const RangeSet& state);

  // Calls `visit` for each word in the thread's registers and in as much of its stack as an allocator's frames take.
  void for_each_word_in_hand(const process::StoppedThread& thread, const std::function<void(uint64_t word)>& visit);

 private:
  const snapshot::StoppedProcess& image_;
  const snapshot::AddressSpace space_;
  process::CachedMemory memory_;
};

std::vector<Range> writable_data_of(const process::LoadedModule& module);

}  // namespace heapscope::allocators

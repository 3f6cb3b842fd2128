#pragma once

#include <pthread.h>

#include <atomic>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

#include "abi/python_objects.h"

// The running CPython, as a hook may read it. A thread reads only its own frames and what they hold, which nothing
// changes while it is inside the hook, so it needs no GIL.
namespace heapscope::preload::python {

namespace abi = protocol::python;

template <typename Value = uintptr_t>
[[gnu::always_inline]] inline Value field(uintptr_t object, size_t offset) {
  Value value;
  std::memcpy(&value, reinterpret_cast<const void*>(object + offset), sizeof value);
  return value;
}

// Where a thread is in Python's code. All zeros if it is in none.
struct Position {
  uintptr_t frame;    // the innermost
  uintptr_t c_frame;  // where the version has one
};

class Interpreter {
 public:
  abi::Layout layout = {};
  std::atomic<uintptr_t (*)()> find_state;  // of the calling thread
  const std::atomic<uintptr_t>* finalizing_state = nullptr;
  uintptr_t code_type = 0;

  [[gnu::always_inline]] Position position_of_this_thread() const;

  uintptr_t reference(uintptr_t frame, size_t offset) const {
    return field(frame, offset) & ~uintptr_t{layout.frame.tag_bits};
  }

  // A str as UTF-8, cut where the buffer ends. Empty for any other object.
  std::string_view text_of(uintptr_t string, std::span<char> buffer) const;

  // A program may run a thread state on another thread than the one that owns it, whose frames then change while the
  // owner reads them. Returns whether this is the first time for that state.
  bool lend(uintptr_t state) { return !is_lent_[slot_of(state)].exchange(true); }

  // What is remembered about a code object holds until a code object whose address has the same hash is freed.
  uint32_t frees_of_code() const { return frees_of_code_.load(std::memory_order_relaxed); }
  uint32_t frees_at(uintptr_t code) const { return frees_at_[slot_of(code)].load(std::memory_order_relaxed); }
  void note_free_of(uintptr_t code);

  // The interpreter's end frees the names of functions that a daemon thread is still in. It frees some code first, and
  // waits there for the threads that are reading names.
  class ReadingNames {
   public:
    ReadingNames();
    ~ReadingNames();
    ReadingNames(const ReadingNames&) = delete;
    explicit operator bool() const;
  };

 private:
  static constexpr int kSlotBits = 12;
  static size_t slot_of(uintptr_t address) { return address * 0x9e3779b97f4a7c15 >> (64 - kSlotBits); }

  uintptr_t state_of_this_thread() const { return find_state.load(std::memory_order_acquire)(); }

  // The thread that ends the interpreter frees the states of all others, and does not tell them.
  bool has_outlived(uintptr_t state) const {
    std::atomic_thread_fence(std::memory_order_acquire);
    const uintptr_t finalizing = finalizing_state->load(std::memory_order_acquire);
    return finalizing != 0 && finalizing != state;
  }

  std::atomic<uint32_t> frees_of_code_;
  std::atomic<uint32_t> frees_at_[1 << kSlotBits];
  std::atomic<bool> is_lent_[1 << kSlotBits];
  alignas(64) std::atomic<uint32_t> name_readers_;
};

extern Interpreter interpreter;

// Each word is checked after it is loaded and before it is followed.
inline Position Interpreter::position_of_this_thread() const {
  const uintptr_t state = state_of_this_thread();
  if (state == 0 || has_outlived(state) || field<pthread_t>(state, layout.thread.id) != pthread_self()) return {};
  const bool has_c_frames = layout.thread.c_frame != abi::kAbsent;
  const uintptr_t word = field(state, has_c_frames ? layout.thread.c_frame : layout.thread.current_frame);
  if (word == 0 || has_outlived(state) || is_lent_[slot_of(state)].load(std::memory_order_relaxed)) return {};
  if (!has_c_frames) return {word, 0};
  const uintptr_t frame = field(word, layout.thread.current_frame);
  return has_outlived(state) ? Position{} : Position{frame, word};
}

}  // namespace heapscope::preload::python

#pragma once

#include <linux/audit.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdint>
#include <iterator>

#include "protocol/events.h"

#if defined(__clang__) && !defined(__clang_analyzer__)
#error "The library needs GCC on AArch64: Clang has no built-in function that gives the caller's stack pointer"
#endif

#define HEAPSCOPE_LARGEST_PAGE 65536  // a macro, for assembly

// All of the library's instructions in assembly. Those for signed addresses and branch targets are written as `hint`
// instructions, which do nothing on processors without those features.
namespace heapscope::preload {

inline uintptr_t page_size() { return getpagesize(); }

// The processor ignores a pointer's top byte, where allocators may keep a tag.
constexpr uintptr_t untagged(uintptr_t pointer) { return pointer & (UINTPTR_MAX >> 8); }

// A signature fills the bits above those of an address, and how many those are is the kernel's choice. The instruction
// has a constant input, so the compiler runs it once for a whole walk.
[[gnu::always_inline]] inline uintptr_t without_signature(uintptr_t return_address) {
  register uintptr_t mask asm("x30") = protocol::kAddressMask;
  asm("hint 7  // xpaclri" : "+r"(mask));
  return return_address & mask;
}

// The registers that a walk of the stack needs, as they will be when a call returns. bp is x29.
struct Caller {
  uintptr_t ip, sp, bp;
};

// Must be expanded in the hook itself, or in a function that is inlined into it. Swift marks the saved x29 of an async
// function in its top byte.
[[gnu::always_inline]] inline Caller this_caller() {
  const auto* record = static_cast<const uintptr_t*>(__builtin_frame_address(0));
  return {reinterpret_cast<uintptr_t>(__builtin_return_address(0)), reinterpret_cast<uintptr_t>(__builtin_dwarf_cfa()),
          untagged(record[0])};
}

inline uintptr_t thread_pointer() { return reinterpret_cast<uintptr_t>(__builtin_thread_pointer()); }

inline constexpr uint32_t kSeccompArchitecture = AUDIT_ARCH_AARCH64;

// Returns the negated error number on failure. Unlike libc's wrappers it leaves errno alone, is no cancellation
// point, and passes no hook.
template <typename... Arguments>
[[gnu::always_inline]] inline long unfiltered_system_call(long number, Arguments... arguments) {
  const long values[6] = {(long)arguments...};
  register long call asm("x8") = number;
  register long first asm("x0") = values[0];
  register long second asm("x1") = values[1];
  register long third asm("x2") = values[2];
  register long fourth asm("x3") = values[3];
  register long fifth asm("x4") = values[4];
  register long sixth asm("x5") = values[5];
  asm volatile("svc 0"
               : "+r"(first)
               : "r"(call), "r"(second), "r"(third), "r"(fourth), "r"(fifth), "r"(sixth)
               : "memory");
  return first;
}

// Adds one in a way that a signal handler cannot split, but without ordering any other access.
inline uint32_t increment_unshared(uint32_t& counter) { return __atomic_fetch_add(&counter, 1, __ATOMIC_RELAXED); }

extern "C" {
void heapscope_call_on_stack(void* argument, void (*function)(void*), void* stack_top);
void heapscope_return_from_signal();

// Calls the function with six arguments. An exception that passes calls heapscope_cleanup, as a personality routine,
// which needs no C++ runtime.
uintptr_t heapscope_call_with_cleanup(const uintptr_t* arguments, void* function);
}

// The guarded control stack. The instruction clears the bit if that is in use, and does nothing where there is none.
inline bool has_shadow_stack() {
  register uintptr_t features asm("x16") = 1;
  asm volatile("hint 40  // chkfeat x16" : "+r"(features));
  return features == 0;
}

// Defines an exported function that calls `target(first argument, second argument, context)`, where the context is
// the caller's. Compiled code could not do it: a prologue may reuse registers that hold the program's pointers.
#define HEAPSCOPE_HOOK_WITH_CONTEXT(name, target)                                                          \
  asm(".text\n.balign 4\n.globl " #name "\n.type " #name ", %function\n" #name                             \
      ":\n.cfi_startproc\nhint 34  // bti c\n"                                                             \
      "stp x29, x30, [sp, -160]!\n.cfi_def_cfa_offset 160\n.cfi_offset x29, -160\n.cfi_offset x30, -152\n" \
      "stp x19, x20, [sp, 16]; stp x21, x22, [sp, 32]; stp x23, x24, [sp, 48]; stp x25, x26, [sp, 64]\n"   \
      "stp x27, x28, [sp, 80]; stp d8, d9, [sp, 96]; stp d10, d11, [sp, 112]; stp d12, d13, [sp, 128]\n"   \
      "stp d14, d15, [sp, 144]\n"                                                                          \
      "mov x29, sp; mov x2, sp\n"                                                                          \
      "bl " #target                                                                                        \
      "\n"                                                                                                 \
      "ldp x29, x30, [sp], 160\n.cfi_def_cfa_offset 0\n.cfi_restore x29\n.cfi_restore x30\n"               \
      "ret\n.cfi_endproc\n.size " #name ", . - " #name "\n")

// Where a frame's return address and saved registers begin. GCC puts them at its start, below its variables.
inline uintptr_t start_of_saved_registers(const Caller& frame, const Caller& /*caller*/) { return frame.sp; }

// The registers from which the calling function's frame can be unwound, for as long as it has not returned.
[[gnu::always_inline]] inline protocol::FrameRegisters this_frame() {
  protocol::FrameRegisters frame = {};
  asm volatile(
      "stp x19, x20, [%0, 19*8]; stp x21, x22, [%0, 21*8]; stp x23, x24, [%0, 23*8]\n"
      "stp x25, x26, [%0, 25*8]; stp x27, x28, [%0, 27*8]; stp x29, x30, [%0, 29*8]\n"
      "mov x16, sp; adr x17, .; stp x16, x17, [%0, 31*8]"
      :
      : "r"(frame.data())
      : "x16", "x17", "memory");
  return frame;
}

inline protocol::ThreadContext interrupted_context(const ucontext_t& interrupted) {
  const mcontext_t& saved = interrupted.uc_mcontext;
  protocol::ThreadContext context{saved.sp, thread_pointer()};
  auto* const after_general = std::copy(std::begin(saved.regs), std::end(saved.regs), context.frame.data());
  after_general[0] = saved.sp;
  after_general[1] = saved.pc;

  // The vector registers are in a list of records, which an empty one ends. What follows that is stale.
  struct Record {
    uint32_t magic, size;
  };
  context.vector_state = reinterpret_cast<uintptr_t>(saved.__reserved);
  while (const uint32_t size = reinterpret_cast<Record*>(context.vector_state + context.vector_state_size)->size) {
    context.vector_state_size += size;
  }
  return context;
}

}  // namespace heapscope::preload

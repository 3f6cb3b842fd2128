#pragma once

#include <linux/audit.h>
#include <ucontext.h>

#include <csignal>
#include <cstdint>
#include <iterator>

#include "protocol/events.h"

#define HEAPSCOPE_LARGEST_PAGE 4096  // a macro, for assembly

// All of the library's instructions in assembly.
namespace heapscope::preload {

constexpr uintptr_t page_size() { return HEAPSCOPE_LARGEST_PAGE; }

// The processor ignores no bits of a pointer, and signs no return address.
constexpr uintptr_t untagged(uintptr_t pointer) { return pointer; }
constexpr uintptr_t without_signature(uintptr_t return_address) { return return_address; }

// The registers that a walk of the stack needs, as they will be when a call returns.
struct Caller {
  uintptr_t ip, sp, bp;
};

// Must be expanded in the hook itself, or in a function that is inlined into it.
[[gnu::always_inline]] inline Caller this_caller() {
  const auto* frame = static_cast<const uintptr_t*>(__builtin_frame_address(0));
  return {frame[1], reinterpret_cast<uintptr_t>(frame + 2), frame[0]};
}

inline uintptr_t thread_pointer() { return reinterpret_cast<uintptr_t>(__builtin_thread_pointer()); }

inline constexpr uint32_t kSeccompArchitecture = AUDIT_ARCH_X86_64;

// Returns the negated error number on failure. Unlike libc's wrappers it leaves errno alone, is no cancellation
// point, and passes no hook.
template <typename... Arguments>
[[gnu::always_inline]] inline long unfiltered_system_call(long number, Arguments... arguments) {
  const long values[6] = {(long)arguments...};
  register long fourth asm("r10") = values[3];
  register long fifth asm("r8") = values[4];
  register long sixth asm("r9") = values[5];
  asm volatile("syscall"
               : "+a"(number)
               : "D"(values[0]), "S"(values[1]), "d"(values[2]), "r"(fourth), "r"(fifth), "r"(sixth)
               : "rcx", "r11", "memory");
  return number;
}

// Adds one in a single instruction, which a signal handler cannot split, but without locking the bus.
inline uint32_t increment_unshared(uint32_t& counter) {
  uint32_t previous = 1;
  asm volatile("xaddl %0, %1" : "+r"(previous), "+m"(counter));
  return previous;
}

extern "C" {
void heapscope_call_on_stack(void* argument, void (*function)(void*), void* stack_top);
void heapscope_return_from_signal();

// Calls the function with six arguments. An exception that passes calls heapscope_cleanup, as a personality routine,
// which needs no C++ runtime.
uintptr_t heapscope_call_with_cleanup(const uintptr_t* arguments, void* function);
}

// Without a shadow stack, the instruction does nothing.
inline bool has_shadow_stack() {
  uintptr_t pointer = 0;
  asm volatile("rdsspq %0" : "+r"(pointer));
  return pointer != 0;
}

// Defines an exported function that calls `target(first argument, second argument, context)`, where the context is
// the caller's. Compiled code could not do it: a prologue may reuse registers that hold the program's pointers.
#define HEAPSCOPE_HOOK_WITH_CONTEXT(name, target)                                   \
  asm(".text\n.globl " #name "\n.type " #name ", @function\n" #name                 \
      ":\n.cfi_startproc\nendbr64\n"                                                \
      "push %rbx; push %rbp; push %r12; push %r13; push %r14; push %r15; push $0\n" \
      ".cfi_adjust_cfa_offset 56\n"                                                 \
      "mov %rsp, %rdx\n"                                                            \
      "call " #target                                                               \
      "\n"                                                                          \
      "add $56, %rsp\n.cfi_adjust_cfa_offset -56\nret\n.cfi_endproc\n.size " #name ", . - " #name "\n")

// Where a frame's return address and saved registers begin. They lie at its end, above its variables.
inline uintptr_t start_of_saved_registers(const Caller& /*frame*/, const Caller& caller) { return caller.sp - 56; }

// The registers from which the calling function's frame can be unwound, for as long as it has not returned.
[[gnu::always_inline]] inline protocol::FrameRegisters this_frame() {
  protocol::FrameRegisters frame = {};
  asm volatile(
      "mov %%rbx, 3*8(%0); mov %%rbp, 6*8(%0); mov %%rsp, 7*8(%0)\n"
      "mov %%r12, 12*8(%0); mov %%r13, 13*8(%0); mov %%r14, 14*8(%0); mov %%r15, 15*8(%0)\n"
      "lea 0(%%rip), %%rax; mov %%rax, 16*8(%0)"
      :
      : "D"(frame.data())
      : "rax", "memory");
  return frame;
}

inline protocol::ThreadContext interrupted_context(const ucontext_t& interrupted) {
  constexpr uintptr_t kRedZone = 128;
  constexpr int kByDwarfNumber[] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
                                    REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
  const greg_t* general = interrupted.uc_mcontext.gregs;
  protocol::ThreadContext context{static_cast<uintptr_t>(general[REG_RSP]) - kRedZone, thread_pointer()};
  for (size_t number = 0; number < std::size(kByDwarfNumber); ++number)
    context.frame[number] = general[kByDwarfNumber[number]];

  // The kernel describes the whole XSAVE area in the last bytes of its legacy part.
  const _libc_fpstate* legacy = interrupted.uc_mcontext.fpregs;
  const auto* described = reinterpret_cast<const _fpx_sw_bytes*>(legacy + 1) - 1;
  context.vector_state = reinterpret_cast<uintptr_t>(legacy);
  context.vector_state_size = described->magic1 == FP_XSTATE_MAGIC1 ? described->xstate_size : sizeof *legacy;
  return context;
}

}  // namespace heapscope::preload

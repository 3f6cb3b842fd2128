#include "platform/aarch64/processor.h"

asm(R"(
  .text
  .balign 4
  .globl heapscope_call_on_stack, heapscope_return_from_signal
  .hidden heapscope_call_on_stack, heapscope_return_from_signal

  .type heapscope_call_on_stack, %function
heapscope_call_on_stack:
  .cfi_startproc
  hint 34  // bti c
  stp x29, x30, [sp, -16]!
  .cfi_def_cfa_offset 16
  .cfi_offset x29, -16
  .cfi_offset x30, -8
  mov x29, sp
  .cfi_def_cfa_register x29
  mov sp, x2
  blr x1
  mov sp, x29
  ldp x29, x30, [sp], 16
  .cfi_def_cfa sp, 0
  .cfi_restore x29
  .cfi_restore x30
  ret
  .cfi_endproc

  .globl heapscope_call_with_cleanup
  .hidden heapscope_call_with_cleanup
  .type heapscope_call_with_cleanup, %function
heapscope_call_with_cleanup:
  .cfi_startproc
  .cfi_personality 0x1b, heapscope_cleanup
  hint 34  // bti c
  stp x29, x30, [sp, -16]!
  .cfi_def_cfa_offset 16
  .cfi_offset x29, -16
  .cfi_offset x30, -8
  mov x29, sp
  mov x16, x1
  ldp x4, x5, [x0, 32]
  ldp x2, x3, [x0, 16]
  ldp x0, x1, [x0]
  blr x16
  ldp x29, x30, [sp], 16
  .cfi_def_cfa_offset 0
  .cfi_restore x29
  .cfi_restore x30
  ret
  .cfi_endproc

  // Unwinders look a return address up by the instruction before it, and must find no function there.
  nop
  .type heapscope_return_from_signal, %function
heapscope_return_from_signal:
  mov x8, 139
  svc 0
)");

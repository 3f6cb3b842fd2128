#include "platform/x86_64/processor.h"

asm(R"(
  .text
  .globl heapscope_call_on_stack, heapscope_return_from_signal
  .hidden heapscope_call_on_stack, heapscope_return_from_signal

  .type heapscope_call_on_stack, @function
heapscope_call_on_stack:
  .cfi_startproc
  push %rbp
  .cfi_adjust_cfa_offset 8
  .cfi_offset %rbp, -16
  mov %rsp, %rbp
  .cfi_def_cfa_register %rbp
  mov %rdx, %rsp
  call *%rsi
  leave
  .cfi_def_cfa %rsp, 8
  ret
  .cfi_endproc

  .globl heapscope_call_with_cleanup
  .hidden heapscope_call_with_cleanup
  .type heapscope_call_with_cleanup, @function
heapscope_call_with_cleanup:
  .cfi_startproc
  .cfi_personality 0x1b, heapscope_cleanup
  push %rax
  .cfi_adjust_cfa_offset 8
  mov %rsi, %rax
  mov 8(%rdi), %rsi
  mov 16(%rdi), %rdx
  mov 24(%rdi), %rcx
  mov 32(%rdi), %r8
  mov 40(%rdi), %r9
  mov (%rdi), %rdi
  call *%rax
  pop %rcx
  .cfi_adjust_cfa_offset -8
  ret
  .cfi_endproc

  .type heapscope_return_from_signal, @function
heapscope_return_from_signal:
  mov $15, %rax
  syscall
)");

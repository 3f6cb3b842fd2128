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

  .type heapscope_return_from_signal, @function
heapscope_return_from_signal:
  mov $15, %rax
  syscall
)");

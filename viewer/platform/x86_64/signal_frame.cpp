#include "platform/x86_64/signal_frame.h"

#include <cpuid.h>
#include <ucontext.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "platform/x86_64/system_calls.h"

namespace heapscope::platform {
namespace {

// Offsets in an XSAVE area.
constexpr size_t kSoftwareBytesAt = 464, kFeaturesInUseAt = 512, kFirstExtensionAt = 576;

// The kernel takes no more than the thread may use, which can be less than ptrace hands out.
uint32_t xsave_size_for(uint64_t features) {
  constexpr unsigned kXsaveLeaf = 0xd;
  uint32_t end = kFirstExtensionAt;
  for (unsigned feature = 2; feature < 64; ++feature) {
    unsigned size = 0, offset = 0, unused = 0;
    if ((features >> feature & 1) != 0) __get_cpuid_count(kXsaveLeaf, feature, &size, &offset, &unused, &unused);
    end = std::max(end, offset + size);
  }
  return end;
}

constexpr size_t kVectorsAt = 1024;

uint64_t features_in_use(std::span<const std::byte> vector_state) {
  if (vector_state.size() < kFirstExtensionAt) return 0;  // the legacy area alone
  uint64_t features = 0;
  std::memcpy(&features, &vector_state[kFeaturesInUseAt], sizeof features);
  return features;
}

uint32_t saved_size_of(std::span<const std::byte> vector_state) {
  return std::min<uint32_t>(xsave_size_for(features_in_use(vector_state)), vector_state.size());
}

}  // namespace

size_t signal_frame_size(std::span<const std::byte> vector_state) {
  return kVectorsAt + saved_size_of(vector_state) + FP_XSTATE_MAGIC2_SIZE;
}

std::vector<std::byte> signal_frame(uint64_t address, uint64_t signal_return, Registers registers,
                                    std::span<const std::byte> vector_state, uint64_t signal_mask) {
  static_assert(sizeof signal_return + sizeof(ucontext_t) <= kVectorsAt);
  if (will_repeat_call(registers)) {
    registers.rip -= kSystemCallLength;
    registers.rax = registers.orig_rax;
  }
  ucontext_t context = {};
  context.uc_stack.ss_flags = SS_ONSTACK | SS_DISABLE;  // invalid, so the alternate stack is left as it is
  const Registers& r = registers;
  const uint64_t general[] = {r.r8,
                              r.r9,
                              r.r10,
                              r.r11,
                              r.r12,
                              r.r13,
                              r.r14,
                              r.r15,
                              r.rdi,
                              r.rsi,
                              r.rbp,
                              r.rbx,
                              r.rdx,
                              r.rax,
                              r.rcx,
                              r.rsp,
                              r.rip,
                              r.eflags,
                              r.cs | r.ss << 48};
  static_assert(sizeof general == (REG_CSGSFS + 1) * sizeof(greg_t));
  std::memcpy(context.uc_mcontext.gregs, general, sizeof general);
  context.uc_mcontext.fpregs = reinterpret_cast<fpregset_t>(address + kVectorsAt);
  std::memcpy(&context.uc_sigmask, &signal_mask, sizeof signal_mask);

  constexpr uint64_t kX87AndSse = 3;
  constexpr uint32_t kEndMark = FP_XSTATE_MAGIC2;
  const uint64_t features = features_in_use(vector_state);
  const uint32_t size = saved_size_of(vector_state);
  const _fpx_sw_bytes description = {FP_XSTATE_MAGIC1, size + uint32_t{sizeof kEndMark}, features | kX87AndSse, size};

  std::vector<std::byte> frame(signal_frame_size(vector_state));
  std::memcpy(frame.data(), &signal_return, sizeof signal_return);
  std::memcpy(&frame[sizeof signal_return], &context, sizeof context);
  std::memcpy(&frame[kVectorsAt], vector_state.data(), size);
  std::memcpy(&frame[kVectorsAt + kSoftwareBytesAt], &description, sizeof description);
  std::memcpy(&frame[kVectorsAt + size], &kEndMark, sizeof kEndMark);
  return frame;
}

}  // namespace heapscope::platform

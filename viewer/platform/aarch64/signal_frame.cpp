#include "platform/aarch64/signal_frame.h"

#include <ucontext.h>

#include <algorithm>
#include <csignal>
#include <cstring>

namespace heapscope::platform {
namespace {

struct KernelSignalFrame {
  siginfo_t info;
  ucontext_t context;
};

// A list of records, which an empty one ends. Long vectors beyond 64 bytes have no room here, and keep their first 16.
void add_vector_records(std::span<unsigned char> room, std::span<const std::byte> vector_state) {
  user_fpsimd_struct given;
  std::memcpy(&given, vector_state.data(), sizeof given);
  fpsimd_context short_vectors = {{FPSIMD_MAGIC, sizeof short_vectors}, given.fpsr, given.fpcr};
  std::ranges::copy(given.vregs, short_vectors.vregs);
  std::memcpy(room.data(), &short_vectors, sizeof short_vectors);
  room = room.subspan(sizeof short_vectors);

  const std::span rest = vector_state.subspan(sizeof given);
  const uint16_t length = LongVectors::in(rest).length;
  const uint32_t size = SVE_SIG_CONTEXT_SIZE(sve_vq_from_vl(length)), padded_size = (size + 15) / 16 * 16;
  if (length == 0 || size > rest.size() || padded_size + sizeof(_aarch64_ctx) > room.size()) return;
  const sve_context header = {{SVE_MAGIC, padded_size}, length};
  static_assert(sizeof header == sizeof(LongVectors));  // and the registers follow either in the same form
  std::memcpy(room.data(), rest.data(), size);
  std::memcpy(room.data(), &header, sizeof header);
}

}  // namespace

size_t signal_frame_size(std::span<const std::byte> /*vector_state*/) { return sizeof(KernelSignalFrame); }

std::vector<std::byte> signal_frame(uint64_t /*address*/, uint64_t /*signal_return*/, const Registers& registers,
                                    std::span<const std::byte> vector_state, uint64_t signal_mask) {
  KernelSignalFrame frame = {};
  frame.context.uc_stack.ss_flags = SS_ONSTACK | SS_DISABLE;  // invalid, so the alternate stack is left as it is
  std::memcpy(&frame.context.uc_sigmask, &signal_mask, sizeof signal_mask);
  mcontext_t& saved = frame.context.uc_mcontext;
  const user_regs_struct general = ready_to_run(registers);
  std::ranges::copy(general.regs, saved.regs);
  saved.sp = general.sp;
  saved.pc = general.pc;
  saved.pstate = general.pstate;
  add_vector_records(saved.__reserved, vector_state);
  const auto bytes = std::as_bytes(std::span(&frame, 1));
  return {bytes.begin(), bytes.end()};
}

}  // namespace heapscope::platform

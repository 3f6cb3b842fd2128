#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "platform/x86_64/registers.h"

namespace heapscope::platform {

// The bytes for `address`, a multiple of 64, from which rt_sigreturn restores a thread as ptrace found it. They begin
// with `signal_return`, for a `ret` to go to. `vector_state` is what `vector_state_of` returned.
std::vector<std::byte> signal_frame(uint64_t address, uint64_t signal_return, Registers registers,
                                    std::span<const std::byte> vector_state, uint64_t signal_mask);
size_t signal_frame_size(std::span<const std::byte> vector_state);

}  // namespace heapscope::platform

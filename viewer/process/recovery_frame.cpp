#include "process/recovery_frame.h"

#include <algorithm>
#include <string>

#include "platform/glibc/libraries.h"
#include "platform/native/registers.h"
#include "platform/native/signal_frame.h"
#include "platform/native/system_calls.h"
#include "process/live_memory.h"

namespace heapscope::process {

std::optional<Gadgets> find_gadgets(int tid) {
  constexpr uint64_t kWindow = 256 << 10;
  std::vector<Mapping> mappings = parse_mappings(read_proc_file(tid, "maps"));
  // The C library is never unloaded. A static program has libc's code in the executable, whose mapping comes first.
  std::stable_partition(mappings.begin(), mappings.end(),
                        [](const Mapping& mapping) { return platform::glibc::is_libc(mapping.name); });
  Gadgets found;
  std::string code;
  for (const Mapping& mapping : mappings) {
    if (!mapping.executable || (mapping.anonymous && !mapping.is_vdso())) continue;
    for (uint64_t begin = mapping.range.begin; begin < mapping.range.end; begin += kWindow) {
      code.resize(std::min(kWindow + platform::kSignalReturn.size(), mapping.range.end - begin));
      code.resize(read_memory(tid, begin, std::as_writable_bytes(std::span(code))));
      const auto search = [&](uint64_t& address, std::string_view bytes) {
        if (const size_t at = address == 0 ? code.find(bytes) : code.npos; at != code.npos) address = begin + at;
      };
      search(found.system_call, platform::kSystemCallThenReturn);
      search(found.signal_return, platform::kSignalReturn);
      if (found.system_call != 0 && found.signal_return != 0) return found;
    }
  }
  return std::nullopt;
}

RecoveryFrame::RecoveryFrame(int tid, const Gadgets& gadgets, const platform::Registers& registers,
                             uint64_t signal_mask)
    : tid_(tid), stack_pointer_(platform::stack_pointer(registers)) {
  constexpr uint64_t kFrameAlignment = 64;
  const std::vector<Mapping> mappings = parse_mappings(read_proc_file(tid, "maps"));
  const Mapping* stack = find_mapping(mappings, platform::stack_pointer(registers));
  const std::vector<std::byte> vector_state = platform::vector_state_of(tid);
  if (stack == nullptr || vector_state.empty() ||
      (stack->name != "[stack]" && !stack->range.contains(platform::thread_pointer(registers)))) {
    return;
  }
  const uint64_t address =
      round_down(platform::stack_pointer(registers) - platform::kRedZone - platform::signal_frame_size(vector_state),
                 kFrameAlignment);
  if (!stack->range.contains(address)) return;

  const std::vector<std::byte> frame =
      platform::signal_frame(address, gadgets.signal_return, registers, vector_state, signal_mask);
  covered_.resize(frame.size());
  covered_.resize(read_memory(tid, address, covered_));
  if (covered_.size() == frame.size() && write_memory(tid, address, frame) == frame.size()) {
    stack_pointer_ = address;
  } else {
    covered_.clear();
  }
}

RecoveryFrame::~RecoveryFrame() {
  if (!covered_.empty()) write_memory(tid_, stack_pointer_, covered_);
}

}  // namespace heapscope::process

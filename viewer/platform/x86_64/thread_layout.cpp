#include "platform/x86_64/thread_layout.h"

#include <ucontext.h>

#include <array>
#include <string_view>

namespace heapscope::platform::glibc {

// A descriptor's first and third words point at the descriptor itself.
std::optional<Range> descriptor_at(const Memory& memory, uint64_t thread_pointer) {
  constexpr uint64_t kSize = 2304;  // the smallest of any version; later ones add no pointer to a block
  const auto words = memory.at<std::array<uint64_t, 3>>(thread_pointer);
  if (thread_pointer == 0 || words[0] != thread_pointer || words[2] != thread_pointer) return std::nullopt;
  return Range{thread_pointer, thread_pointer + kSize};
}

// Either stack ends in a return address of its own kind.
bool may_run_on_carved_stack(const Memory& memory, Range libc_code, std::span<const uint64_t> words, Range below) {
  constexpr std::string_view kBranchTarget = "\xf3\x0f\x1e\xfa";
  constexpr std::string_view kStartContext = "\x48\x89\xdc\x48\x8b\x3c\x24";  // mov %rbx,%rsp; mov (%rsp),%rdi
  constexpr std::string_view kReturnFromSignal = "\x48\xc7\xc0\x0f";          // mov $SYS_rt_sigreturn,%rax
  constexpr size_t kInterruptedStackPointer = 1 + offsetof(ucontext_t, uc_mcontext) / kWordSize + REG_RSP;
  for (size_t i = 0; i < words.size(); i++) {
    if (!libc_code.contains(words[i])) continue;
    const auto bytes = memory.at<std::array<char, 16>>(words[i]);
    std::string_view code(bytes.data(), bytes.size());
    if (code.starts_with(kBranchTarget)) code.remove_prefix(kBranchTarget.size());
    if (code.starts_with(kStartContext)) return true;
    if (code.starts_with(kReturnFromSignal) && i + kInterruptedStackPointer < words.size() &&
        below.contains(words[i + kInterruptedStackPointer])) {
      return true;
    }
  }
  return false;
}

}  // namespace heapscope::platform::glibc

#include "platform/aarch64/thread_layout.h"

#include <ucontext.h>

#include <array>
#include <csignal>

#include "abi/aarch64.h"
#include "platform/aarch64/machine.h"

namespace heapscope::platform::glibc {
namespace {

constexpr Range kDescriptorSizes = {1536, 2560};
constexpr uint64_t kControlBlockSize = 16;

// A descriptor has an array for the first keys of pthread_setspecific, and right after it a pointer to that array.
bool is_descriptor(const Memory& memory, uint64_t address) {
  constexpr uint64_t kFirstKeys = 272, kPointerToKeys = 784;
  return memory.at(address + kPointerToKeys) == address + kFirstKeys;
}

// The table's first entry is a count of changes, and the entry before that has its length.
bool is_control_block(const Memory& memory, uint64_t address) {
  constexpr uint64_t kEntrySize = 16, kShortest = 14, kLongest = 1 << 16;
  const auto [table, unused] = memory.at<std::array<uint64_t, 2>>(address);
  if (table == 0 || table % kEntrySize != 0 || unused != 0) return false;
  return Range{kShortest, kLongest}.contains(memory.at(table - kEntrySize)) && memory.at(table) <= UINT32_MAX;
}

}  // namespace

std::optional<Range> descriptor_at(const Memory& memory, uint64_t thread_pointer) {
  for (uint64_t size = kDescriptorSizes.begin; size < kDescriptorSizes.end; size += kDescriptorAlignment) {
    if (size < thread_pointer && is_descriptor(memory, thread_pointer - size)) {
      return Range{thread_pointer - size, thread_pointer + kControlBlockSize};
    }
  }
  return std::nullopt;
}

uint64_t thread_pointer_for(const Memory& memory, uint64_t descriptor) {
  for (uint64_t size = kDescriptorSizes.begin; size < kDescriptorSizes.end; size += kDescriptorAlignment) {
    if (is_control_block(memory, descriptor + size)) return descriptor + size;
  }
  return 0;
}

// A coroutine's stack ends in a return address of its own kind. A handler's ends in the kernel's frame, which has the
// interrupted registers right before the record of the vector ones.
bool may_run_on_carved_stack(const Memory& memory, Range libc_code, std::span<const uint64_t> words, Range below) {
  constexpr uint64_t kVectorRecord = uint64_t{sizeof(fpsimd_context)} << 32 | FPSIMD_MAGIC;
  constexpr size_t kWordsAfterStackPointer = (offsetof(mcontext_t, __reserved) - offsetof(mcontext_t, sp)) / kWordSize;
  for (size_t i = 0; i < words.size(); i++) {
    if (words[i] == kVectorRecord && i >= kWordsAfterStackPointer &&
        below.contains(words[i - kWordsAfterStackPointer])) {
      return true;
    }
    const uint64_t address = without_signature(words[i]);
    if (libc_code.contains(address) && aarch64::leaves_coroutine(memory.at<aarch64::CodeAtAddress>(address))) {
      return true;
    }
  }
  return false;
}

}  // namespace heapscope::platform::glibc

#include "snapshot/glibc.h"

#include <absl/container/flat_hash_set.h>
#include <ucontext.h>

#include <algorithm>
#include <array>

#include "snapshot/reading.h"

namespace heapscope::snapshot::glibc {
namespace {

// In a thread's descriptor, the same in every version.
constexpr uint64_t kThreadListOffset = 704;
constexpr uint64_t kThreadIdOffset = 720;
constexpr uint64_t kDescriptorAlignment = 64;

std::vector<uint64_t> words_of(Heap& heap, Range range) {
  std::vector<uint64_t> words(range.size() / kWordSize);
  if (!heap.read(round_down(range.begin, kWordSize), std::as_writable_bytes(std::span(words)))) words.clear();
  return words;
}

bool is_libc_code(Heap& heap, uint64_t address, std::string_view instructions) {
  constexpr std::string_view kBranchTarget = "\xf3\x0f\x1e\xfa";
  const LoadedModule* module = heap.module_at(address);
  if (module == nullptr || !is_libc(*module)) return false;
  const auto bytes = heap.read<std::array<char, 16>>(address).value_or(std::array<char, 16>{});
  const std::string_view code(bytes.data(), bytes.size());
  return code.substr(code.starts_with(kBranchTarget) ? kBranchTarget.size() : 0).starts_with(instructions);
}

}  // namespace

bool is_libc(const LoadedModule& module) { return file_name(module).starts_with("libc.so"); }
bool is_loader(const LoadedModule& module) { return file_name(module).starts_with("ld-linux"); }

// An empty bin is two words that both point 16 bytes before the first. The last of the 127 bins is never used.
std::optional<Range> find_main_arena(Heap& heap, Range data) {
  constexpr uint64_t kBinSize = 16;
  constexpr uint64_t kFirstFastBinToLastBin = 2112;
  const std::vector<uint64_t> words = words_of(heap, data);
  const uint64_t base = round_down(data.begin, kWordSize);
  for (size_t i = words.size(); i >= 2; i--) {
    const uint64_t bin = base + (i - 2) * kWordSize;
    if (words[i - 2] == bin - kBinSize && words[i - 1] == bin - kBinSize) {
      return Range{bin - kFirstFastBinToLastBin, bin + kBinSize};
    }
  }
  return std::nullopt;
}

std::vector<Range> find_arena_heaps(Heap& heap, Range mapping) {
  constexpr uint64_t kHeapAlignment = 64 << 20;
  constexpr uint64_t kLargestHeader = 64;
  struct HeapHeader {
    uint64_t arena;  // follows the header of the arena's first heap
    uint64_t previous;
    uint64_t size;
    uint64_t accessible_size;
  };
  std::vector<Range> heaps;
  for (uint64_t base = round_up(mapping.begin, kHeapAlignment); base < mapping.end; base += kHeapAlignment) {
    const auto header = heap.read<HeapHeader>(base);
    if (!header) continue;
    const uint64_t arena_offset = header->arena % kHeapAlignment;
    if (arena_offset >= sizeof(HeapHeader) && arena_offset <= kLargestHeader &&
        header->previous % kHeapAlignment == 0 && header->size % kPageSize == 0 && header->size > 0 &&
        header->size <= header->accessible_size && header->accessible_size <= kHeapAlignment) {
      heaps.push_back({base, base + header->accessible_size});
    }
  }
  return heaps;
}

std::optional<ThreadDescriptor> read_thread_descriptor(Heap& heap, uint64_t thread_pointer) {
  constexpr size_t kDescriptorSize = 2304;  // the smallest of any version; later ones add no pointer to a block
  constexpr uint64_t kLargestAlignment = 65536;
  std::array<uint64_t, kDescriptorSize / kWordSize> words;
  if (!heap.read(thread_pointer, std::as_writable_bytes(std::span(words))) || words[0] != thread_pointer ||
      words[2] != thread_pointer) {
    return std::nullopt;
  }
  ThreadDescriptor descriptor{{thread_pointer, thread_pointer + kDescriptorSize}};

  // The stack's address and size are neighbours, and the descriptor lies at the top of what they describe.
  for (size_t i = kThreadIdOffset / kWordSize; i + 1 < words.size(); i++) {
    const Range stack{words[i], words[i] + words[i + 1]};
    if (stack.begin != 0 && stack.begin + kPageSize < thread_pointer && stack.end >= descriptor.range.end &&
        stack.end - thread_pointer < kLargestAlignment) {
      descriptor.stack = stack;
    }
  }

  // A join leaves -1 for the thread's id. A detached thread names itself as its joiner, besides its two links to
  // itself.
  const auto thread_id = static_cast<int32_t>(words[kThreadIdOffset / kWordSize]);
  descriptor.finished = thread_id <= 0;
  descriptor.collected = thread_id == -1 || std::count(words.begin(), words.end(), thread_pointer) > 2;
  return descriptor;
}

// Either stack ends in a return address of its own kind.
bool may_run_on_carved_stack(Heap& heap, const StoppedThread& thread, Range stack) {
  constexpr std::string_view kStartContext = "\x48\x89\xdc\x48\x8b\x3c\x24";  // mov %rbx,%rsp; mov (%rsp),%rdi
  constexpr std::string_view kReturnFromSignal = "\x48\xc7\xc0\x0f";          // mov $SYS_rt_sigreturn,%rax
  constexpr size_t kInterruptedStackPointer = 1 + offsetof(ucontext_t, uc_mcontext) / kWordSize + REG_RSP;
  const std::vector<uint64_t> words = stack_words(heap, thread);
  for (size_t i = 0; i < words.size(); i++) {
    if (is_libc_code(heap, words[i], kStartContext)) return true;
    if (i + kInterruptedStackPointer < words.size() && is_libc_code(heap, words[i], kReturnFromSignal) &&
        Range{stack.begin, thread.stack_pointer}.contains(words[i + kInterruptedStackPointer])) {
      return true;
    }
  }
  return false;
}

std::vector<ThreadDescriptor> find_finished_threads(Heap& heap, Range loader_data) {
  std::vector<ThreadDescriptor> finished;
  absl::flat_hash_set<uint64_t> seen;
  for (uint64_t link : words_of(heap, loader_data)) {
    while ((link - kThreadListOffset) % kDescriptorAlignment == 0 && seen.insert(link).second) {
      const auto descriptor = read_thread_descriptor(heap, link - kThreadListOffset);
      if (!descriptor) break;
      if (descriptor->finished) finished.push_back(*descriptor);
      link = heap.read<uint64_t>(link).value_or(0);
    }
  }
  return finished;
}

}  // namespace heapscope::snapshot::glibc

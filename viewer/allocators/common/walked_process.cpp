#include "allocators/common/walked_process.h"

#include <algorithm>
#include <array>

#include "platform/glibc/libraries.h"
#include "platform/native/registers.h"
#include "platform/native/system_calls.h"

namespace heapscope::allocators {
namespace {

// The number of blocks is not known before the walk. This estimate is large enough to get a cache that reads ahead.
constexpr size_t kBlocksOfUsualHeap = 1 << 15;

bool has_code_at(const process::LoadedModule& module, uint64_t address) {
  return std::ranges::any_of(module.file->segments(), [&](const symbols::Segment& segment) {
    return segment.executable && Range{segment.begin, segment.end}.contains(address - module.bias);
  });
}

}  // namespace

WalkedProcess::WalkedProcess(const snapshot::StoppedProcess& process)
    : image_(process), space_(snapshot::divide_address_space(process)), memory_(process, kBlocksOfUsualHeap) {}

void WalkedProcess::for_each_word(Range range, const std::function<void(uint64_t, uint64_t)>& visit) {
  std::array<uint64_t, kPageSize / kWordSize> page;
  for (const Range part : memory_.written_parts(range)) {
    for (uint64_t begin = round_up(part.begin, kWordSize); begin + kWordSize <= part.end;) {
      const uint64_t end = std::min(round_down(begin, kPageSize) + kPageSize, round_down(part.end, kWordSize));
      const std::span words(page.data(), (end - begin) / kWordSize);
      if (memory_.read(begin, std::as_writable_bytes(words))) {
        for (size_t i = 0; i < words.size(); ++i) {
          if (words[i] != 0) visit(begin + i * kWordSize, words[i]);
        }
      }
      begin = end;
    }
  }
}

bool WalkedProcess::is_mapped(Range range) const {
  if (range.end < range.begin) return false;
  for (const process::Mapping& mapping : process::mappings_from(memory_.mappings(), range.begin)) {
    if (mapping.range.begin > range.begin || !mapping.readable) return false;
    if (mapping.range.end >= range.end) return true;
    range.begin = mapping.range.end;
  }
  return false;
}

std::vector<Range> WalkedProcess::memory_of(snapshot::Owner owner) const {
  RangeSet all;
  for (const snapshot::Area& area : space_.areas) {
    if (area.owner == owner) all.add(area.range);
  }
  std::vector<Range> ranges;
  for (const Range part : all.take({0, UINT64_MAX})) append_range(ranges, part);
  return ranges;
}

bool WalkedProcess::may_be_allocating(const process::StoppedThread& thread, const process::LoadedModule& module,
                                      const RangeSet& state) {
  const uint64_t code = thread.frame[platform::kInstructionPointerNumber];
  if (const std::optional<uint64_t> lock = platform::first_argument_of_sleeper(thread.frame, at<uint32_t>(code))) {
    return state.contains(*lock);
  }
  if (const process::Mapping* mapping = memory_.mapping_at(code); mapping && mapping->is_vdso()) return true;
  return std::ranges::any_of(image_.modules, [&](const process::LoadedModule& each) {
    return (each.id == module.id || platform::glibc::is_libc_or_libpthread(each.file->path())) &&
           has_code_at(each, code);
  });
}

void WalkedProcess::for_each_word_in_hand(const process::StoppedThread& thread,
                                          const std::function<void(uint64_t word)>& visit) {
  constexpr uint64_t kDeepestFrames = 2048;
  for (const uint64_t word : thread.registers) visit(word);
  for_each_word({thread.stack_pointer, thread.stack_pointer + kDeepestFrames},
                [&](uint64_t /*address*/, uint64_t word) { visit(word); });
}

std::vector<Range> writable_data_of(const process::LoadedModule& module) {
  std::vector<Range> ranges;
  for (const symbols::Segment& segment : module.file->segments()) {
    if (segment.writable) ranges.push_back({module.bias + segment.begin, module.bias + segment.end});
  }
  return ranges;
}

}  // namespace heapscope::allocators

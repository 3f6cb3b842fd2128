#include "platform/glibc/threads.h"

#include <absl/container/flat_hash_set.h>

#include <array>

namespace heapscope::platform::glibc {
namespace {

constexpr uint64_t kThreadIdOffset = kThreadListOffset + 16;
constexpr uint64_t kListNodeSize = 16;

bool may_be_in_descriptor(uint64_t node) {
  return node > kThreadListOffset && (node - kThreadListOffset) % kDescriptorAlignment == 0;
}

// The nodes of a circular list, or nothing if it is none of descriptors. Only the forward links are followed, since
// glibc keeps those whole at every step of a change.
std::optional<std::vector<uint64_t>> follow_list(const Memory& memory, uint64_t head) {
  std::vector<uint64_t> nodes;
  absl::flat_hash_set<uint64_t> seen;
  for (uint64_t node = memory.at(head); node != head; node = memory.at(node)) {
    if (!may_be_in_descriptor(node) || !seen.insert(node).second) return std::nullopt;
    nodes.push_back(node);
  }
  return nodes;
}

// The loader has three lists side by side: of the stacks in use that glibc made, of those that it was given, and of
// those that it keeps for later. A thread that has ended stays on its list until it is joined. That holds in every
// version, while the fields that say so in the descriptor differ.
std::optional<ThreadLists> read_lists_at(const Memory& memory, uint64_t first_head) {
  constexpr uint64_t kLists = 3, kSuppliedStacks = 1, kSpareStacks = 2;
  ThreadLists lists = {.links = {{first_head, first_head + kLists * kListNodeSize}}};
  for (uint64_t list = 0; list < kLists; ++list) {
    const std::optional<std::vector<uint64_t>> nodes = follow_list(memory, first_head + list * kListNodeSize);
    if (!nodes) return std::nullopt;
    for (const uint64_t node : *nodes) {
      lists.links.push_back({node, node + kListNodeSize});
      std::optional<Thread> thread = read_thread(memory, thread_pointer_for(memory, node - kThreadListOffset));
      if (!thread) continue;  // pthread_create lists a descriptor before it fills it in
      if (memory.at<int32_t>(thread->descriptor.begin + kThreadIdOffset) <= 0) {
        thread->state = list == kSpareStacks ? Thread::State::kCollected : Thread::State::kJoinable;
      }
      thread->has_supplied_stack = list == kSuppliedStacks;
      lists.threads.push_back(*thread);
    }
  }
  return lists.threads.empty() ? std::nullopt : std::optional(std::move(lists));
}

}  // namespace

std::optional<Thread> read_thread(const Memory& memory, uint64_t thread_pointer) {
  constexpr uint64_t kLowestMapping = 65536;
  const std::optional<Range> descriptor = descriptor_at(memory, thread_pointer);
  if (!descriptor) return std::nullopt;
  Thread thread = {.descriptor = *descriptor, .storage_table = memory.at(thread_pointer + kStorageTableOffset)};
  const std::vector<uint64_t> words = memory.words(thread.descriptor);
  if (words.size() < descriptor->size() / kWordSize) return std::nullopt;

  // The stack's address and size are neighbours, and the descriptor lies near the top of what they describe.
  for (size_t i = kThreadIdOffset / kWordSize + 1; i + 1 < words.size(); i++) {
    const Range stack{words[i], words[i] + words[i + 1]};
    if (stack.begin >= kLowestMapping && stack.begin < descriptor->begin - kPageSize &&
        stack.end >= thread.descriptor.end && stack.end - thread_pointer < kMostAboveThreadPointer) {
      thread.stack = stack;
    }
  }
  return thread;
}

std::optional<ThreadLists> read_thread_lists(const Memory& memory, Range loader_data) {
  const std::vector<uint64_t> words = memory.words(loader_data);
  const uint64_t base = round_down(loader_data.begin, kWordSize);
  const auto may_be_head = [&](size_t i) { return words[i] == base + i * kWordSize || may_be_in_descriptor(words[i]); };
  for (size_t i = 0; i + 5 < words.size(); i++) {
    if (!may_be_head(i) || !may_be_head(i + 2) || !may_be_head(i + 4)) continue;
    if (auto lists = read_lists_at(memory, base + i * kWordSize)) return lists;
  }
  return std::nullopt;
}

}  // namespace heapscope::platform::glibc

#include "platform/glibc/threads.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <array>

namespace heapscope::platform::glibc {
namespace {

constexpr uint64_t kThreadIdOffset = kThreadListOffset + 16;
constexpr uint64_t kListNodeSize = 16;

bool may_be_in_descriptor(uint64_t node) {
  return node > kThreadListOffset && (node - kThreadListOffset) % kDescriptorAlignment == 0;
}

// The nodes of a circular list, or nothing if it is not a list of descriptors. Only the forward links are followed,
// since glibc keeps those whole at every step of a change.
std::optional<std::vector<uint64_t>> follow_list(const Memory& memory, uint64_t head) {
  std::vector<uint64_t> nodes;
  absl::flat_hash_set<uint64_t> seen;
  for (uint64_t node = memory.at(head); node != head; node = memory.at(node)) {
    if (!may_be_in_descriptor(node) || !seen.insert(node).second) return std::nullopt;
    nodes.push_back(node);
  }
  return nodes;
}

// glibc has three lists: of the stacks in use that it made, of those that it was given, and of those that it keeps for
// later. A thread that has ended stays on its list until it is joined. That holds in every version, while the fields
// that say so in the descriptor differ.
std::optional<ThreadLists> read_lists_at(const Memory& memory, const std::array<uint64_t, 3>& heads) {
  constexpr size_t kSuppliedStacks = 1, kSpareStacks = 2;
  ThreadLists lists;
  for (size_t list = 0; list < heads.size(); ++list) {
    lists.links.push_back({heads[list], heads[list] + kListNodeSize});
    const std::optional<std::vector<uint64_t>> nodes = follow_list(memory, heads[list]);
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

// The addresses in this data that may be heads of such lists, in order. Both links count, since __dso_handle too points
// at itself.
std::vector<uint64_t> possible_heads(const Memory& memory, Range data) {
  const std::vector<uint64_t> words = memory.words(data);
  std::vector<uint64_t> heads;
  for (size_t i = 0; i + 1 < words.size(); i++) {
    const uint64_t address = round_down(data.begin, kWordSize) + i * kWordSize;
    const auto is_link = [&](uint64_t word) { return word == address || may_be_in_descriptor(word); };
    if (is_link(words[i]) && is_link(words[i + 1])) heads.push_back(address);
  }
  return heads;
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
  const std::vector<uint64_t> heads = possible_heads(memory, loader_data);
  for (const uint64_t first : heads) {
    const std::array side_by_side = {first, first + kListNodeSize, first + 2 * kListNodeSize};
    if (!std::ranges::includes(heads, side_by_side)) continue;
    if (auto lists = read_lists_at(memory, side_by_side)) return lists;
  }
  return std::nullopt;
}

// The lists of stacks in use and of spare ones are initialised neighbours. That of supplied stacks starts as zeros, and
// so lies further on.
std::optional<ThreadLists> read_thread_lists_of_libpthread(const Memory& memory, Range data) {
  const std::vector<uint64_t> heads = possible_heads(memory, data);
  for (const uint64_t used : heads) {
    const uint64_t spare = used + kListNodeSize;
    if (!std::ranges::binary_search(heads, spare)) continue;
    for (const uint64_t supplied : heads) {
      if (supplied < spare + kListNodeSize) continue;
      if (auto lists = read_lists_at(memory, {used, supplied, spare})) return lists;
    }
  }
  return std::nullopt;
}

}  // namespace heapscope::platform::glibc

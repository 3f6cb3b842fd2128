#include "record/attach/allocator_pointers.h"

#include <absl/container/flat_hash_map.h>
#include <sys/ptrace.h>

#include <algorithm>

#include "process/cached_memory.h"
#include "process/live_memory.h"
#include "process/proc_files.h"

namespace heapscope::record {
namespace {

class HookTable {
 public:
  explicit HookTable(const protocol::AttachExchange& hooks) {
    for (const auto& [original, hook] : hooks.allocator) {
      if (original == 0) break;
      hook_of_.try_emplace(original, hook);  // of aliases, the first is the plainest
      span_ = {std::min(span_.begin, original), std::max(span_.end, original + 1)};
    }
  }

  bool is_empty() const { return hook_of_.empty(); }

  // Returns whether it changed the word.
  template <typename Word>
  bool redirect(Word& word) const {
    const auto found = span_.contains(word) ? hook_of_.find(word) : hook_of_.end();
    if (found != hook_of_.end()) word = found->second;
    return found != hook_of_.end();
  }

  bool redirect(platform::Registers& r) const {
    bool has_changed = false;
    for (auto* word : platform::data_registers(r)) has_changed |= redirect(*word);
    return has_changed;
  }

 private:
  absl::flat_hash_map<uint64_t, uint64_t> hook_of_;
  Range span_ = {UINT64_MAX, 0};
};

// Another process that shares a mapping has no hooks. The loader's pointers are read-only once it has started.
RangeSet searched_memory(const process::CachedMemory& space, const protocol::AttachExchange& hooks, SearchDepth depth) {
  constexpr uint64_t kSmallMapping = 16 << 20;
  RangeSet searched;
  for (const process::Mapping& mapping : space.mappings()) {
    if (mapping.shared || (depth == SearchDepth::kSmallMappings && mapping.range.size() > kSmallMapping)) continue;
    if (mapping.writable || mapping.range.begin - hooks.loader.begin < hooks.loader.size) searched.add(mapping.range);
  }
  searched.take(
      {round_down(hooks.library.begin, kPageSize), round_up(hooks.library.begin + hooks.library.size, kWordSize)});
  return searched;
}

}  // namespace

void redirect_allocator_pointers(process::HeldThread& thread, const process::StoppedThreads& others,
                                 const protocol::AttachExchange& hooks, SearchDepth depth) {
  const HookTable table(hooks);
  if (table.is_empty()) return;
  std::vector<process::HeldThread*> threads = others.threads();
  threads.push_back(&thread);
  for (process::HeldThread* each : threads) {
    if (platform::Registers registers = each->registers(); table.redirect(registers)) each->set_registers(registers);
  }

  process::LiveMemory memory(thread.tid(), platform::thread_pointer(thread.registers()));
  const process::CachedMemory space(
      {.memory = &memory, .mappings = process::parse_mappings(process::read_proc_file(thread.tid(), "maps"))});
  std::vector<uint64_t> window(32768);
  for (const Range range : searched_memory(space, hooks, depth).take({0, UINT64_MAX})) {
    for (const Range part : space.written_parts(range)) {
      for (uint64_t begin = part.begin; begin < part.end; begin += window.size() * kWordSize) {
        const std::span words(window.data(), std::min(window.size(), (part.end - begin) / kWordSize));
        const size_t count = memory.read(begin, std::as_writable_bytes(words)) / kWordSize;
        for (size_t i = 0; i < count; ++i) {
          if (table.redirect(words[i])) ptrace(PTRACE_POKEDATA, thread.tid(), begin + i * kWordSize, words[i]);
        }
      }
    }
  }
}

}  // namespace heapscope::record

#include "snapshot/thread_roots.h"

#include <fmt/core.h>

#include <algorithm>

#include "platform/glibc/libraries.h"
#include "snapshot/address_space.h"
#include "snapshot/reading.h"
#include "symbols/demangle.h"

namespace heapscope::snapshot {
namespace {

// Before glibc 2.34, libpthread has a sigaction of its own, and so its own code to return from a handler.
std::vector<Range> code_of_glibc(const StoppedProcess& process) {
  std::vector<Range> code;
  for (const LoadedModule& module : process.modules) {
    if (!platform::glibc::is_libc_or_libpthread(module.file->path())) continue;
    for (const symbols::Segment& segment : module.file->segments()) {
      if (segment.executable) code.push_back({module.bias + segment.begin, module.bias + segment.end});
    }
  }
  return code;
}

}  // namespace

ThreadRoots::ThreadRoots(Heap& heap, const StoppedThread& thread) : heap_(heap), thread_(thread) {
  const auto known = platform::glibc::read_thread(glibc_view_of(heap.memory()), thread.thread_pointer);
  if (known) stack_ = known->stack;
  const Mapping* mapping = heap.memory().mapping_at(thread.stack_pointer);
  if (mapping != nullptr && mapping->name == "[stack]") stack_ = mapping->range;

  // It is only an estimate, but what lies beside the storage is a root as well, and a frame there keeps its own name.
  if (!known) return;
  const Range variables = static_storage_of(heap.process(), thread);
  storage_ = {std::min(variables.begin, known->descriptor.begin), std::max(variables.end, known->descriptor.end)};
}

Range ThreadRoots::unused_stack() const {
  const Range below = {stack_.begin, thread_.stack_pointer};
  if (!stack_.contains(thread_.stack_pointer)) return {};
  const auto words = stack_words(heap_, thread_);
  const bool may_be_used = std::ranges::any_of(code_of_glibc(heap_.process()), [&](Range code) {
    return platform::glibc::may_run_on_carved_stack(glibc_view_of(heap_.memory()), code, words, below);
  });
  return may_be_used ? Range{} : below;
}

std::string ThreadRoots::label() const {
  if (thread_.tid == heap_.process().pid) return "the main thread";
  return thread_.name.empty() ? fmt::format("thread {}", thread_.tid)
                              : fmt::format("thread {} ({})", thread_.tid, thread_.name);
}

void ThreadRoots::look_at_frames() {
  if (calls_ != nullptr) return;
  calls_ = &heap_.call_stack_of(thread_);
  idle_in_ = pool_of_idle_worker(*calls_);
  root_of_frame_.assign(calls_->frames.size(), trace::kNoNode);
  for (size_t index = 0; index < calls_->frames.size(); ++index) {
    frame_by_end_.try_emplace(calls_->frames[index].extent.end, index);
  }
}

// A callee saves its caller's registers in its own frame, or leaves them alone. Such a word is the caller's.
NodeId ThreadRoots::root_in_frames(size_t innermost, uint64_t word, NodeId target) {
  if (idle_in_ != nullptr) {
    const bool is_meant = may_be_workers_own(heap_, *idle_in_, target);
    return is_meant ? heap_.add_root(trace::RootKind::kRuntime, idle_in_->root) : trace::kNoNode;
  }
  const std::vector<Frame>& frames = calls_->frames;
  size_t index = innermost;
  while (index + 1 < frames.size() && frames[index + 1].has_in_register(word)) ++index;
  NodeId& root = root_of_frame_[index];
  if (root == trace::kNoNode) {
    const std::string_view symbol = symbol_at(heap_, frames[index].address);
    root = heap_.add_root(trace::RootKind::kStack, symbol.empty() ? "stack of " + label() : symbols::demangle(symbol),
                          frames[index].module == nullptr || heap_.is_library(*frames[index].module));
  }
  return root;
}

NodeId ThreadRoots::root_of_word(uint64_t slot, NodeId target) {
  if (!storage_.contains(slot) || (stack_.contains(slot) && slot < thread_.thread_pointer)) {
    look_at_frames();
    const auto above = frame_by_end_.upper_bound(slot);
    if (above != frame_by_end_.end() && calls_->frames[above->second].extent.contains(slot)) {
      return root_in_frames(above->second, word_at(heap_, slot), target);
    }
  }
  return storage_.contains(slot) ? heap_.add_root(trace::RootKind::kThreadLocal, "thread-local storage of " + label())
                                 : heap_.add_root(trace::RootKind::kStack, "stack of " + label(), true);
}

void ThreadRoots::add_registers() {
  const auto add = [&](uint64_t word, bool may_be_stale) {
    const NodeId block = block_held_by(heap_, word);
    if (block == trace::kNoNode) return;
    look_at_frames();
    const bool is_in_frames =
        may_be_stale && !calls_->frames.empty() && (idle_in_ != nullptr || calls_->frames[0].has_in_register(word));
    const NodeId root = is_in_frames ? root_in_frames(0, word, block)
                                     : heap_.add_root(trace::RootKind::kRegisters, "registers of " + label());
    heap_.add_edge(root, 0, block, 0, trace::Strength::kUnknown);
  };
  for (const uint64_t word : thread_.registers) add(word, true);
  // A stack may be a block.
  add(thread_.stack_pointer, false);
  add(thread_.thread_pointer, false);
}

}  // namespace heapscope::snapshot

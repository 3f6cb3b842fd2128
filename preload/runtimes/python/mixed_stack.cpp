#include "runtimes/python/mixed_stack.h"

#include <algorithm>

#include "runtimes/python/frame_chain.h"
#include "runtimes/python/tests.h"
#include "system/own_memory.h"
#include "transport/recorder_link.h"

namespace heapscope::preload::python {
namespace {

// The stacks of one thread. Each call of the interpreter keeps something on the native stack that the chain of Python
// frames leads to, and its address says which native frame runs them:
//
//    native:  main   eval ............   sorted   eval .....   malloc
//    Python:           <module>  rank               key
//
// The ring's last stack is kept up to where either kind of frame differs. All zeros is its initial state.
class MixedStack {
 public:
  [[gnu::always_inline]] void write(Thread& thread, const AnyEvent& event, const Caller& caller) {
    // The interpreter unmaps the memory of a frame before it takes that frame off the chain.
    const bool has_unmapped = event.kind == protocol::EventTag::kMemoryCall &&
                              event.fields[0] == static_cast<protocol::Word>(protocol::MemoryFunction::kMunmap);
    const Position position = has_unmapped ? Position{} : interpreter.position_of_this_thread();
    chain_.follow(position.frame, thread.ring);
    const FrameChain::Level& innermost = chain_.level(chain_.depth());
    if (!has_unmapped) test_.notice(chain_.address_of(innermost.test_level), innermost.test_method, thread.ring);

    const auto [is_found, recent] = thread.stack.find_recent(caller, innermost.hash);
    if (!is_found) return walk_and_write(thread, event, caller, position, recent);
    put_fields(thread.ring.reserve(1 + AnyEvent::kMaxWords) + 1, event.fields);
    thread.ring.commit(event.kind, 1 + event.words, protocol::kKeptOfRecent + recent);
  }

 private:
  static constexpr uint32_t kMaxDepth = protocol::kMaxStackDepth;

  struct Change {
    uint32_t kept;
    std::span<const protocol::Word> added;
  };

  [[gnu::noinline]] void walk_and_write(Thread& thread, const AnyEvent& event, const Caller& caller, Position position,
                                        uint32_t recent) {
    const StackWalker::Depths native = thread.stack.walk_into(native_frames_, native_sps_, caller, thread.ring, recent,
                                                              chain_.level(chain_.depth()).hash);
    const Change change = interleave(native, position.c_frame);
    protocol::Word* out = thread.ring.reserve(2 + AnyEvent::kMaxWords + change.added.size()) + 1;
    put_fields(out, event.fields);
    out += event.words;
    *out++ = recent;
    for (const protocol::Word frame : change.added) *out++ = frame;
    thread.ring.commit(event.kind, 2 + event.words + change.added.size(), change.kept);
  }

  // Takes frames of either kind from the inside out, until what is left is how the last stack began.
  Change interleave(StackWalker::Depths native, uintptr_t c_frame) {
    const abi::Layout& layout = interpreter.layout;
    const bool has_entry_frames = layout.frame.is_entry == abi::kAbsent;
    const uint32_t unchanged = chain_.take_unchanged();
    uint32_t natives = native.all, levels = chain_.depth();
    const bool is_whole = !chain_.is_cut() && natives + chain_.level(levels).shown <= kMaxDepth;
    const uint32_t kept_natives = std::exchange(was_whole_, is_whole) && is_whole ? native.kept : 0;
    protocol::Word* const end = added_ + kMaxDepth;
    protocol::Word* out = end;
    while (natives + levels != 0) {
      if (!is_whole && (out == added_ + 1 || (levels == 0 && chain_.is_cut()))) [[unlikely]] {
        *--out = protocol::kCutFrame;
        return {0, {out, end}};
      }
      uint16_t& natives_before = natives_among_[natives + levels];
      if (natives <= kept_natives && levels <= unchanged && natives_before == natives && natives != 0) break;
      natives_before = natives;
      const FrameChain::Level& level = chain_.level(levels);
      const uintptr_t on_native_stack = has_entry_frames ? level.entry : c_frame;
      if (levels == 0 || (natives > 1 && on_native_stack >= native_sps_[natives - 2])) {
        *--out = native_frames_[--natives];
        continue;
      }
      if (level.frame != 0) *--out = level.frame;
      if (!has_entry_frames && c_frame != 0 && field<bool>(chain_.address_of(levels), layout.frame.is_entry))
        c_frame = field(c_frame, layout.thread.previous_c_frame);
      --levels;
    }
    return {natives + chain_.level(levels).shown, {out, end}};
  }

  bool was_whole_;
  RunningUnittest test_;
  FrameChain chain_;
  protocol::Word native_frames_[kMaxDepth];
  uintptr_t native_sps_[kMaxDepth];
  uint16_t natives_among_[2 * kMaxDepth + 1];  // by a number of the last stack's outermost frames and levels
  protocol::Word added_[kMaxDepth];
};

// A Thread keeps its MixedStack permanently, so the memory is never freed. Each piece is twice as large as the last.
[[gnu::noinline]] MixedStack* start_mixed_stack(Thread& thread) {
  static std::span<MixedStack> unused;
  static size_t last_count;
  const TracerLock lock;
  if (unused.empty()) {
    const size_t count = std::max<size_t>(2 * last_count, 1);
    auto* stacks = static_cast<MixedStack*>(map_own(count * sizeof(MixedStack), lock));
    if (stacks == nullptr) return recorder_link.give_up(protocol::Fault::kNoMemory), nullptr;
    unused = {stacks, last_count = count};
  }
  thread.stack.forget();
  thread.interpreter_stack = unused.data();
  return std::exchange(unused, unused.subspan(1)).data();
}

}  // namespace

void write_with_mixed_stack(Thread& thread, const AnyEvent& event, const Caller& caller) {
  auto* stack = static_cast<MixedStack*>(thread.interpreter_stack);
  if (stack == nullptr && (stack = start_mixed_stack(thread)) == nullptr) [[unlikely]]
    return;
  stack->write(thread, event, caller);
}

}  // namespace heapscope::preload::python

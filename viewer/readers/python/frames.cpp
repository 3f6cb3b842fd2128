#include "readers/python/frames.h"

#include <absl/container/flat_hash_set.h>

namespace heapscope::readers::python {
namespace {

// An _PyInterpreterFrame: a few references of its own, its variables, and then its stack of operands.
class FrameReader {
 public:
  FrameReader(Objects& objects, uint64_t address)
      : objects_(objects),
        layout_(*objects.interpreter.layout),
        address_(address),
        code_(objects.word(address + layout_.frame.code) & ~uint64_t{layout_.frame.tag_bits}) {}

  bool runs_code() const {
    const Class* of_code = objects_.classes().at(objects_.type_of(code_));
    return of_code != nullptr && of_code->kind == Kind::kCode &&
           objects_.heap.read<uint8_t>(address_ + layout_.frame.owner).value_or(0) < cpython::kOwnedByNativeStack;
  }
  std::string function() const { return objects_.text(objects_.word(code_ + layout_.code.qualified_name)); }
  std::string file() const { return objects_.text(objects_.word(code_ + layout_.code.file)); }

  // The variables' names get the prefix. Returns where the operands start.
  uint64_t read_variables(NodeId holder, const std::string& prefix, uint64_t end = UINT64_MAX) const {
    const cpython::ObjectLayout::Frame& fields = objects_.interpreter.objects->frame;
    refer(holder, address_ + layout_.frame.code, objects_.name("(code)"));
    refer(holder, address_ + fields.function, objects_.name("(function)"));
    refer(holder, address_ + fields.locals_mapping, objects_.name("(locals)"));
    refer(holder, address_ + fields.frame_object, objects_.name("(frame)"));
    uint64_t slot = address_ + layout_.frame.locals;
    objects_.heap.explain(address_, slot - address_);
    const Range names = objects_.tuple_items(objects_.word(code_ + layout_.code.local_names));
    for (uint64_t name = names.begin; name < names.end && slot < end; name += kWordSize, slot += kWordSize) {
      const uint64_t string = objects_.word(name);
      if (objects_.word(slot) == 0) continue;
      refer(holder, slot,
            prefix.empty() ? objects_.name_of_string(string) : objects_.name(prefix + objects_.text(string)));
    }
    return slot;
  }

  // Some of them have been dropped already, so none proves a reference.
  void read_dying_variables(NodeId holder) const {
    const Range names = objects_.tuple_items(objects_.word(code_ + layout_.code.local_names));
    for (uint64_t offset = 0; offset < names.size(); offset += kWordSize) {
      const uint64_t slot = address_ + layout_.frame.locals + offset;
      objects_.heap.add_edge(holder, slot, objects_.heap.block_at(objects_.word(slot)),
                             objects_.name_of_string(objects_.word(names.begin + offset)), Strength::kRaw);
    }
  }

  NodeId add_root() const { return objects_.heap.add_root(trace::RootKind::kStack, function(), is_installed(file())); }

  // Only a frame that is not running has the top of its operands written down.
  void read_at_rest(const Object& holder) const {
    const uint64_t first = address_ + layout_.frame.locals;
    const uint64_t field = address_ + objects_.interpreter.objects->frame.stack_top;
    const uint64_t top =
        layout_.frame.tag_bits != 0 ? objects_.word(field) : first + half_word_at(objects_.heap, field) * kWordSize;
    if (!runs_code() || top < first || top > holder.end) return;
    const std::string prefix = function() + ".";
    for (uint64_t slot = read_variables(holder.node, prefix, top); slot < top; slot += kWordSize)
      refer(holder.node, slot, objects_.name(prefix + "(operand)"));
    objects_.heap.explain(top, holder.end - top);
  }

 private:
  // A reference with a tag is borrowed, or is a number.
  void refer(NodeId holder, uint64_t slot, trace::StringId field) const {
    if ((objects_.word(slot) & layout_.frame.tag_bits) != 0) return objects_.heap.explain(slot, kWordSize);
    objects_.refer(holder, slot, field);
  }

  Objects& objects_;
  const cpython::Layout& layout_;
  uint64_t address_;
  uint64_t code_;
};

// A function that returns leaves the chain before it drops its variables, which is often where a peak ends. Its frame
// is then the last below the top, and still has its caller's address.
void read_returning_frame(Objects& objects, uint64_t caller, uint64_t top) {
  constexpr uint64_t kLargestFrame = 2048;
  const cpython::Layout::Frame& layout = objects.interpreter.layout->frame;
  for (uint64_t size = layout.locals; size <= kLargestFrame; size += kWordSize) {
    const uint64_t address = top - size;
    if (objects.heap.is_explained(address)) return;  // a frame of the chain
    if (objects.word(address + layout.previous) != caller) continue;
    if (const FrameReader frame(objects, address); frame.runs_code())
      return frame.read_dying_variables(frame.add_root());
  }
}

// Returns whether it has a frame.
bool read_thread(Objects& objects, uint64_t thread) {
  constexpr size_t kMostFrames = 1 << 20;
  const cpython::Layout& layout = *objects.interpreter.layout;
  const uint64_t holder =
      layout.thread.c_frame != cpython::kAbsent ? objects.word(thread + layout.thread.c_frame) : thread;
  const uint64_t innermost = objects.word(holder + layout.thread.current_frame);
  uint64_t address = innermost;
  for (size_t depth = 0; address != 0 && depth < kMostFrames; ++depth) {
    if (const FrameReader frame(objects, address); frame.runs_code()) frame.read_variables(frame.add_root(), "");
    address = objects.word(address + layout.frame.previous);
  }
  // Above the top lie the variables of functions that have returned.
  constexpr uint64_t kLargestChunk = 1 << 24;
  const uint64_t field = thread + objects.interpreter.objects->thread_stack_top;
  const uint64_t top = objects.word(field), limit = objects.word(field + kWordSize);
  if (limit - top < kLargestChunk && limit % kPageSize == 0) {
    objects.heap.explain(top, limit - top);
    if (innermost != 0) read_returning_frame(objects, innermost, top);
  }
  return innermost != 0;
}

}  // namespace

bool read_threads(Objects& objects) {
  const Interpreter& interpreter = objects.interpreter;
  uint64_t next_state = 0, threads = interpreter.objects->interpreter_threads;
  if (threads == cpython::kAbsent) {
    next_state = objects.word(interpreter.runtime + cpython::kRuntimeOffsetOfNextInterpreter);
    threads = objects.word(interpreter.runtime + cpython::kRuntimeOffsetOfThreads);
  }
  absl::flat_hash_set<uint64_t> seen;
  bool is_running = false;
  for (uint64_t state = interpreter.first_state(objects.heap); state != 0 && seen.insert(state).second;
       state = objects.word(state + next_state)) {
    for (uint64_t thread = objects.word(state + threads);
         objects.word(thread + cpython::kThreadInterpreter) == state && seen.insert(thread).second;
         thread = objects.word(thread + cpython::kThreadNext)) {
      is_running |= read_thread(objects, thread);
    }
  }
  return is_running;
}

void read_generator(Objects& objects, const Object& generator) {
  const cpython::ObjectLayout::Generator& layout = objects.interpreter.objects->generator;
  const uint64_t frame = generator.address + layout.frame;
  const int8_t state = objects.heap.read<int8_t>(generator.address + layout.state).value_or(0);
  if (state < 0) FrameReader(objects, frame).read_at_rest(generator);
  if (state == cpython::kGeneratorIsCleared && frame < generator.end)
    objects.heap.explain(frame, generator.end - frame);
}

void read_frame_object(Objects& objects, const Object& frame) {
  objects.refer(frame, cpython::kFrameObjectBack, "f_back");
  const uint64_t data = objects.word(frame.address + cpython::kFrameObjectFrame);
  objects.heap.explain(frame.address + cpython::kFrameObjectFrame, kWordSize);
  const uint64_t own = frame.address + frame.its_class->basic_size;
  if (Range{frame.address, frame.end}.contains(data)) return FrameReader(objects, data).read_at_rest(frame);
  // Its room for the frame is unused until the function returns.
  const uint64_t unused = own - objects.interpreter.layout->frame.locals;
  if (unused < frame.end) objects.heap.explain(unused, frame.end - unused);
}

}  // namespace heapscope::readers::python

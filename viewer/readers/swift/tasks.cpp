#include "readers/swift/tasks.h"

#include <absl/container/flat_hash_set.h>

#include <cstddef>

#include "readers/swift/runtime_blocks.h"

namespace heapscope::readers::swift {

// The start of an AsyncTask, as include/swift/ABI/Task.h and Concurrency/TaskPrivate.h in Swift's source have it.
// The block goes on with what its flags ask for, and ends with its first context:
//
//   task | parent, next child | group | waiters, result's type, error, result | entry, closure, error | first context
struct Tasks::Task {
  static constexpr uint32_t kIsChild = 1 << 24, kIsFuture = 1 << 25, kIsInGroup = 1 << 26, kIsAsyncLet = 1 << 28;
  static constexpr uint32_t kIsRunning = 0x800, kIsQueued = 0x1000, kIsComplete = 0x2000;

  uint64_t metadata, counts;
  uint64_t links[2];  // of a queue or a list of waiters, while it is in one
  uint32_t flags, id;
  uint64_t voucher, reserved;
  uint64_t resumer, context, more_reserved;
  uint64_t accesses[2];
  uint32_t status, unused;
  uint64_t records;
  uint64_t last_allocation, first_slab;

  bool is(uint32_t state) const { return (status & state) != 0; }
  bool has(uint32_t flag) const { return (flags & flag) != 0; }
};

namespace {

using trace::kNoNode;
using trace::Strength;

struct Context {
  uint64_t caller, resumer;
};

// What lies just before a task's first context.
struct Start {
  uint64_t entry, closure, error;
};

struct Future {
  uint64_t waiters;  // the first of them, with the outcome in its low bits
  uint64_t result_type, error;
};
constexpr uint64_t kOutcomeMask = 3, kSucceeded = 1, kThrew = 2;

// A piece of a task's stack of frames, which follow it.
struct alignas(16) Slab {
  uint64_t metadata, next;
  uint32_t capacity, used;
};

struct StatusRecord {
  uint64_t kind, next, child;
};
constexpr uint64_t kAsyncLetRecord = 1;

// For lists that damaged memory could close to a ring.
constexpr size_t kLongestTaskList = 1 << 20;

}  // namespace

bool Tasks::is_task(uint64_t address) const {
  const uint64_t metadata = metadata_.word(address);
  return heap_.module_at(metadata) != nullptr && metadata_.kind_of(metadata) == abi::MetadataKind::kTask;
}

void Tasks::read(NodeId block) {
  const uint64_t address = heap_.blocks()[block].address;
  if (heap_.blocks()[block].size < sizeof(Task) || !is_task(address)) return;
  const auto task = metadata_.at<Task>(address);
  const std::optional<uint64_t> first_context = read_contexts(task, block);
  // The context of a task that runs or has ended is left over from its last wait.
  if (!task.is(Task::kIsRunning | Task::kIsComplete) && !layout_check_.count(first_context.has_value())) return;
  if (!heap_.claim(block)) return;
  read_slabs(address, block);
  if (task.is(Task::kIsComplete)) {
    heap_.set_type(block, names_.of_finished());
    read_result(task, block);
  } else if (task.is(Task::kIsRunning)) {
    heap_.set_type(block, names_.of_running(first_context ? metadata_.word(*first_context - sizeof(Start)) : 0));
  } else {
    heap_.set_type(block, names_.of_suspended(resumers_, task.is(Task::kIsQueued)));
    read_closure(block, *first_context);
    read_links(task, block);
  }
}

// Fills `resumers_`. Gives the first context, unless the list does not end in the task's block.
std::optional<uint64_t> Tasks::read_contexts(const Task& task, NodeId block) {
  resumers_.assign(1, task.resumer);
  for (uint64_t address = task.context; heap_.block_at(address) != kNoNode && resumers_.size() < kLongestTaskList;) {
    const auto context = metadata_.at<Context>(address);
    if (context.caller == 0) {
      if (heap_.block_at(address) != block) break;
      resumers_.push_back(metadata_.word(address - sizeof(Start)));
      return address;
    }
    resumers_.push_back(context.resumer);
    address = context.caller;
  }
  return std::nullopt;
}

// The function that ends the task tells whether it still has to release its closure.
void Tasks::read_closure(NodeId block, uint64_t first_context) {
  const std::string_view ending = symbol_at(heap_, metadata_.at<Context>(first_context).resumer);
  if (ending.find("completeTaskWithClosure") == std::string_view::npos) return;
  const uint64_t address = first_context - sizeof(Start);
  const auto start = metadata_.at<Start>(address);
  references_.add({block, address + offsetof(Start, closure), start.closure, heap_.catalog().intern("operation"),
                   Strength::kStrong, start.entry});
}

// 0 if it has none, or its place is not known.
uint64_t Tasks::future_of(const Task& task, uint64_t address) {
  if (!task_size_) {
    const LoadedModule& runtime = *heap_.module_at(task.metadata);
    const auto stated = runtime.file->find_symbol("_swift_concurrency_debug_asyncTaskSize");
    task_size_ = stated ? metadata_.word(runtime.bias + stated->address) : 0;
  }
  if (*task_size_ == 0 || !task.has(Task::kIsFuture)) return 0;
  return address + *task_size_ + (task.has(Task::kIsChild) ? 2 * kWordSize : 0) +
         (task.has(Task::kIsInGroup) ? kWordSize : 0);
}

// Its handles keep its result, and nothing else that it once held.
void Tasks::read_result(const Task& task, NodeId block) {
  const trace::Block& memory = heap_.blocks()[block];
  const uint64_t address = future_of(task, memory.address), end = memory.address + memory.size + memory.slack;
  const auto future = metadata_.at<Future>(address);
  const uint64_t outcome = future.waiters & kOutcomeMask;
  if (outcome != kSucceeded && outcome != kThrew) return;
  const ValueLayout& layout = layouts_.of_metadata(future.result_type);
  const uint64_t result = round_up(address + sizeof future, layout.alignment);
  if (result > end || layout.size > end - result) return;
  if (outcome == kSucceeded) {
    references_.in_value(block, layout, result, heap_.catalog().intern("value"));
  } else {
    references_.add({block, address + offsetof(Future, error), future.error, heap_.catalog().intern("error")});
  }
  const uint64_t spent = outcome == kSucceeded ? round_up(result + layout.size, kWordSize) : result;
  if (spent < end) heap_.explain(spent, end - spent);
  heap_.explain(memory.address, sizeof task);
}

void Tasks::read_links(const Task& task, NodeId block) {
  const uint64_t address = heap_.blocks()[block].address, links = address + offsetof(Task, links);
  if (const uint64_t future = future_of(task, address)) name_pointer(block, future, "awaitedBy", false);
  if (task.is(Task::kIsQueued)) return name_pointer(block, links, "nextInQueue", true);
  // One that awaits another task is resumed by a function of the scheduler's own.
  const bool may_be_waiter = heap_.module_at(task.resumer) == heap_.module_at(task.metadata) &&
                             !symbol_at(heap_, task.resumer).starts_with("$s");
  if (!may_be_waiter) heap_.explain(links, sizeof task.links);
}

// An `async let` child has no block. It lies in a frame of its parent.
std::vector<uint64_t> Tasks::async_lets_of(const Task& task) const {
  std::vector<uint64_t> children;
  uint64_t address = task.is(Task::kIsComplete) ? 0 : task.records;
  for (size_t count = 0; address != 0 && count < kLongestTaskList; ++count) {
    const auto record = metadata_.at<StatusRecord>(address);
    if ((record.kind & 0xff) == kAsyncLetRecord && is_task(record.child) &&
        metadata_.at<Task>(record.child).has(Task::kIsAsyncLet)) {
      children.push_back(record.child);
    }
    address = record.next;
  }
  return children;
}

// Reads the slabs of the task and its `async let` children. A slab is kept for reuse, and still has the frames of calls
// that have returned.
void Tasks::read_slabs(uint64_t address, NodeId block) {
  const trace::TypeId type = type_of(RuntimeBlock::kTaskStack, heap_.catalog());
  const trace::StringId field = heap_.catalog().intern("frames");
  absl::flat_hash_set<uint64_t> seen = {address};
  for (std::vector<uint64_t> pending = {address}; !pending.empty();) {
    uint64_t slot = pending.back() + offsetof(Task, first_slab);
    const auto task = metadata_.at<Task>(pending.back());
    pending.pop_back();
    absl::flat_hash_set<NodeId> hosts;
    for (const uint64_t child : async_lets_of(task)) {
      hosts.insert(heap_.block_at(child));
      if (seen.insert(child).second) pending.push_back(child);
    }
    for (uint64_t start = task.first_slab; seen.insert(start).second; start = metadata_.word(slot)) {
      const auto slab = metadata_.at<Slab>(start);
      const NodeId node = heap_.block_at(start);
      const uint64_t frames = start + sizeof slab;
      if (node == kNoNode || heap_.module_at(slab.metadata) != heap_.module_at(task.metadata) ||
          slab.used > slab.capacity || heap_.block_at(frames + slab.capacity - 1) != node) {
        break;
      }
      const trace::Block& memory = heap_.blocks()[node];
      uint64_t end = frames + slab.capacity;
      if (memory.address == start && heap_.claim(node)) {
        heap_.set_type(node, type);
        // What can resume a child points into the slab, and has to keep it alive.
        heap_.add_edge(block, slot, node, field, hosts.contains(node) ? Strength::kRaw : Strength::kStrong);
        end = start + memory.size + memory.slack;
      }
      if (!task.is(Task::kIsRunning)) heap_.explain(frames + slab.used, end - frames - slab.used);
      slot = start + offsetof(Slab, next);
    }
  }
}

void Tasks::name_pointer(NodeId from, uint64_t slot, std::string_view field, bool to_queued_only) {
  const uint64_t address = abi::object_in(metadata_.word(slot));
  if (!is_task(address) || (to_queued_only && !metadata_.at<Task>(address).is(Task::kIsQueued))) return;
  heap_.add_edge(from, slot, heap_.block_at(address), heap_.catalog().intern(field), Strength::kRaw);
}

void Tasks::read_holder(NodeId object) {
  const trace::Type& type = heap_.catalog().types[heap_.blocks()[object].type];
  const uint64_t body = heap_.blocks()[object].address + abi::kHeaderSize;
  if (type.is_library && type.name.ends_with("CheckedContinuationCanary")) name_pointer(object, body, "task", false);
  if (type.fields.empty() || type.fields.front().name != "$defaultActor") return;
  for (uint64_t offset = 0; offset < type.fields.front().size; offset += kWordSize) {
    name_pointer(object, body + offset, "queue", true);
  }
}

}  // namespace heapscope::readers::swift

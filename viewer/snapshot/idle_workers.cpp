#include "snapshot/idle_workers.h"

#include <algorithm>

#include "platform/glibc/libraries.h"
#include "snapshot/reading.h"
#include "support/text.h"

namespace heapscope::snapshot {
namespace {

constexpr std::array<WorkerPool, 2> kWorkerPools = {{
    {"libglib-2.0.so", "an idle GLib worker", {"g_cond_wait"}, {"g_thread_", "g_async_queue_"}},
    {"libdispatch.so",
     "an idle Dispatch worker",
     {"_dispatch_sema4_", "epoll_wait"},
     {"dispatch_", "_dispatch_"},
     "_dispatch_call_block"},
}};

bool starts_with_any(std::string_view name, std::span<const std::string_view> starts) {
  return std::any_of(starts.begin(), starts.end(),
                     [&](std::string_view start) { return !start.empty() && name.starts_with(start); });
}

bool is_in_pools_code(const Frame& frame, const WorkerPool& pool) {
  return frame.module != nullptr && file_name(*frame.module).starts_with(pool.library);
}

bool is_idle_in(const CallStack& stack, const WorkerPool& pool) {
  const auto is_pools = [&](const Frame& frame) { return is_in_pools_code(frame, pool); };
  const auto is_foreign = [&](const Frame& frame) {
    return !is_pools(frame) &&
           (frame.module == nullptr || !platform::glibc::is_libc_or_libpthread(frame.module->file->path()));
  };
  const std::vector<Frame>& frames = stack.frames;
  const auto is_in = [&](std::span<const std::string_view> functions) {
    return std::any_of(frames.begin(), frames.end(), [&](const Frame& frame) {
      const auto symbol = frame.module->file->symbol_at(frame.address - frame.module->bias);
      return symbol && starts_with_any(symbol->name, functions);
    });
  };
  // A worker that is still in the runtime's own code may already have its next job in hand.
  return std::none_of(frames.begin(), frames.end(), is_foreign) &&
         std::any_of(frames.begin(), frames.end(), is_pools) && !is_pools(frames.front()) && is_in(pool.waits) &&
         !is_in({&pool.job_runner, 1});
}

}  // namespace

const WorkerPool* pool_of_idle_worker(const CallStack& stack) {
  if (!stack.is_complete) return nullptr;
  for (const WorkerPool& pool : kWorkerPools) {
    if (is_idle_in(stack, pool)) return &pool;
  }
  return nullptr;
}

bool may_be_workers_own(Heap& heap, const WorkerPool& pool, NodeId block) {
  if (heap.counts(block) != nullptr) return false;
  const trace::Catalog& catalog = heap.catalog();
  trace::StackId stack = heap.blocks()[block].stack;
  if (stack == 0) return !heap.is_claimed(block);
  for (; stack != 0; stack = catalog.stacks[stack].caller) {
    const trace::FrameId frame = catalog.stacks[stack].frame;
    const std::string& path = catalog.modules[catalog.frames[frame].module].path;
    if (platform::glibc::is_libc_or_libpthread(path)) continue;
    if (!base_name(path).starts_with(pool.library)) return false;
    if (starts_with_any(function_of(catalog, frame), pool.makers)) return true;
  }
  return true;  // no code of the program had a part in it
}

}  // namespace heapscope::snapshot

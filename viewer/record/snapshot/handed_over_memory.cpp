#include "record/snapshot/handed_over_memory.h"

#include <algorithm>
#include <cstring>

#include "process/proc_files.h"
#include "support/error.h"
#include "support/futex.h"

namespace heapscope::record {

using protocol::kHandoverBytes;

TracedProcess& HandedOverMemory::traced() {
  const std::shared_ptr<TracedProcess> process = process_.lock();
  if (!process || !process->request()) throw Error("the process ended during the snapshot");
  return *process;
}

uint64_t HandedOverMemory::run(protocol::HandoverTask task, uint64_t address, uint64_t length) {
  handover().address = address;
  handover().length = length;
  const uint32_t before = handover().tasks_done;
  traced().rings().reply(traced().request()->ring, task);
  for (;;) {
    futex_wait(handover().tasks_done, before, std::chrono::milliseconds(1));
    if (handover().tasks_done != before) return handover().length;
    // A thread that is to stop may first need room in its ring.
    if (task == protocol::HandoverTask::kStopThreads) traced().drain();
    if (traced().rings().is_overwritten() || traced().rings().header().stop != 0 ||
        !process::is_running(traced().pid())) {
      throw Error("the process ended during the snapshot");
    }
  }
}

size_t HandedOverMemory::read(uint64_t address, std::span<std::byte> into) {
  size_t done = 0;
  while (done < into.size()) {
    const size_t asked = std::min(into.size() - done, kHandoverBytes);
    size_t size = 0;
    calls_.call([&] {
      size = std::min(asked, run(protocol::HandoverTask::kReadMemory, address + done, asked));
      std::memcpy(into.data() + done, handover().data, size);
    });
    done += size;
    if (size < asked) break;
  }
  return done;
}

std::string HandedOverMemory::maps() {
  std::string text;
  while (const size_t size = std::min(kHandoverBytes, run(protocol::HandoverTask::kReadMaps, text.size()))) {
    text.append(reinterpret_cast<const char*>(handover().data), size);
  }
  return text;
}

std::optional<std::vector<protocol::ThreadContext>> HandedOverMemory::stop_other_threads() {
  const uint64_t count = run(protocol::HandoverTask::kStopThreads);
  if (count > protocol::kMaxHandedOverThreads) return std::nullopt;
  const auto* contexts = reinterpret_cast<const protocol::ThreadContext*>(handover().data);
  return std::vector(contexts, contexts + count);
}

}  // namespace heapscope::record

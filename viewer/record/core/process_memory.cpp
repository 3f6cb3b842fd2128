#include "record/core/process_memory.h"

#include <sys/uio.h>

#include <algorithm>
#include <cstring>

#include "process/proc_files.h"
#include "support/error.h"
#include "support/futex.h"

namespace heapscope::record {

using protocol::kHandoverBytes;

size_t DirectMemory::read(uint64_t address, std::span<std::byte> into) {
  size_t done = 0;
  while (done < into.size()) {  // one call moves 2 GB at most
    const iovec local = {into.data() + done, into.size() - done};
    const iovec remote = {reinterpret_cast<void*>(address + done), local.iov_len};
    ssize_t size = process_vm_readv(tid_, &local, 1, &remote, 1, 0);
    if (size < 0 && errno == EFAULT) {  // the slower way also reads what the program has protected from itself
      std::call_once(opened_, [&] { file_ = process::open_proc_file(tid_, "mem"); });
      size = pread(file_.get(), local.iov_base, local.iov_len, static_cast<off_t>(address + done));
    }
    if (size <= 0) break;
    done += size;
  }
  return done;
}

uint64_t HandedOverMemory::run(protocol::Errand errand, uint64_t address, uint64_t length) {
  handover().address = address;
  handover().length = length;
  const uint32_t before = handover().errands_done;
  process_.rings().reply(ring_, errand);
  for (;;) {
    futex_wait(handover().errands_done, before, std::chrono::milliseconds(1));
    if (handover().errands_done != before) return handover().length;
    // A thread that is to stop may first need room in its ring.
    if (errand == protocol::Errand::kStopThreads) process_.drain();
    if (process_.rings().is_overwritten() || process_.rings().header().stop != 0 ||
        !process::is_running(process_.pid())) {
      throw Error("the process ended during the snapshot");
    }
  }
}

size_t HandedOverMemory::read(uint64_t address, std::span<std::byte> into) {
  const std::lock_guard lock(reading_);
  size_t done = 0;
  while (done < into.size()) {
    const size_t asked = std::min(into.size() - done, kHandoverBytes);
    const size_t size = std::min(asked, run(protocol::Errand::kReadMemory, address + done, asked));
    std::memcpy(into.data() + done, handover().data, size);
    done += size;
    if (size < asked) break;
  }
  return done;
}

std::string HandedOverMemory::maps() {
  std::string text;
  while (const size_t size = std::min(kHandoverBytes, run(protocol::Errand::kReadMaps, text.size()))) {
    text.append(reinterpret_cast<const char*>(handover().data), size);
  }
  return text;
}

std::optional<std::vector<protocol::ThreadContext>> HandedOverMemory::stop_other_threads() {
  const uint64_t count = run(protocol::Errand::kStopThreads);
  if (count > protocol::kMaxHandedOverThreads) return std::nullopt;
  const auto* contexts = reinterpret_cast<const protocol::ThreadContext*>(handover().data);
  return std::vector(contexts, contexts + count);
}

std::vector<snapshot::Region> with_own_regions(std::span<const snapshot::Region> others, process::Memory& memory,
                                               const protocol::ProcessHeader& header) {
  Regions regions;
  for (const snapshot::Region& region : others) regions.add(region);
  protocol::OwnRegions own = {};
  memory.read(header.own_regions, std::as_writable_bytes(std::span(&own, 1)));
  for (const auto& range : std::span(own.ranges).first(std::min(own.count, std::size(own.ranges)))) {
    regions.add({range.address, range.address + range.size, snapshot::RegionOwner::kTracer});
  }
  return regions.by_address();
}

}  // namespace heapscope::record

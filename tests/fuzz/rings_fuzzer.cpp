// The input is what a hostile program leaves in two of its rings. Everything that the recorder does with events runs.
#include <fcntl.h>

#include <algorithm>
#include <cstring>

#include "record/core/traced_process.h"

namespace heapscope::record {
namespace {

struct NoRelatives : TracedProcess::Relatives {
  void fork_begins(TracedProcess& /*parent*/, uint64_t /*number*/, Inheritance made) override {
    inherited = std::move(made);
  }
  void fork_failed(TracedProcess& /*parent*/, uint64_t /*number*/) override { inherited = {}; }
  void forked(TracedProcess& /*parent*/, uint64_t /*number*/, int /*child*/) override {}
  void exec_begins(TracedProcess& /*sender*/, int /*pid*/, std::string /*program*/) override {}
  void exec_failed(int /*pid*/) override {}
  void reaped(int /*pid*/, int /*wait_status*/) override {}

  Inheritance inherited;
};

// Random words would seldom pass for an event, so unless the input's first byte is odd, sequence numbers are made
// consecutive.
void number_events(std::span<protocol::Word> words, uint32_t& sequence) {
  for (size_t at = 0; at < words.size(); at += std::max(protocol::length_of(words[at]), 1U)) {
    const protocol::Word header = words[at];
    const auto kind = static_cast<protocol::EventTag>(header % 256 % static_cast<int>(protocol::EventTag::kEnd));
    words[at] =
        protocol::make_header(kind, protocol::length_of(header) % 64, protocol::kept_of(header) % 4, sequence++);
    // A module's path would have the recorder open files of this machine.
    if (kind == protocol::EventTag::kModuleLoad)
      words[at] = protocol::make_header(protocol::EventTag::kSync, 1, 0, sequence - 1);
  }
}

void read_rings(std::span<const uint8_t> input) {
  constexpr int kNoSuchPid = INT32_MAX;
  constexpr uint32_t kRings = 2;
  Recording recording(Descriptor(open("/dev/null", O_WRONLY | O_CLOEXEC)), {});
  NoRelatives relatives;
  Arrival arrival = {.memory = MappedMemory::shared(make_shared_file(protocol::ring_offset(protocol::kFirstRings)),
                                                    protocol::ring_offset(protocol::kFirstRings))};
  TracedProcess process(recording, relatives, kNoSuchPid, std::move(arrival), trace::kNoProcess, std::nullopt);
  process.rings().header().ring_count = kRings;
  const size_t words = std::min<size_t>(input.size() / kRings / sizeof(protocol::Word), 4096);
  uint32_t sequence = 0;
  for (uint32_t index = 0; index < kRings; ++index) {
    protocol::RingHeader& ring = process.rings().ring_header(index);
    std::memcpy(ring.data(), input.data() + index * words * sizeof(protocol::Word), words * sizeof(protocol::Word));
    if (input[0] % 2 == 0) number_events({ring.data(), words}, sequence);
    ring.head = words;
  }
  process.drain_past_gaps();
  snapshot::StoppedProcess stopped;
  process.heap().describe(stopped);
  process.heap().take_census().fill(stopped, recording.calls);
  process.finish();
  recording.writer.finish();
}

}  // namespace
}  // namespace heapscope::record

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (size != 0) heapscope::record::read_rings({data, size});
  return 0;
}

#include "analysis/replay/sampling.h"

#include "support/error.h"

namespace heapscope::analysis {

void require_every_block(const trace::Reader& reader, std::string_view task) {
  if (reader.catalog().settings.sample_bytes == 0 || !reader.snapshots().empty()) return;
  throw Error(
      "{} needs every block, and {} holds only a sample; record without --sample, or for a memory graph with "
      "--snapshot exit",
      task, reader.path());
}

}  // namespace heapscope::analysis

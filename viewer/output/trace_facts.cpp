#include "output/trace_facts.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/replay/folded_replay.h"
#include "support/text.h"
#include "support/units.h"

namespace heapscope::output {

void write_trace_facts(JsonWriter& json, const trace::Reader& reader) {
  json.field("complete", reader.incomplete_reason().empty());
  json.field("estimated", reader.catalog().settings.sample_bytes != 0);
  json.field("block_sizes", has_walked_blocks(reader));
  json.field("events_from_ns", reader.kept_from().time);
}

std::string folding_notice(const trace::Reader& reader) {
  return fmt::format(
      "to stay within --keep, the trace has single events only {}. Totals, live blocks and the peak cover the whole "
      "run; the peaks of groups and threads are at least as shown; histograms, lists of freed blocks and retains cover "
      "only the kept events",
      analysis::kept_events_phrase(reader));
}

bool has_walked_blocks(const trace::Reader& reader) {
  return std::ranges::any_of(reader.catalog().processes, &trace::Process::is_walked);
}

std::string size_notice(const trace::Reader& reader) {
  if (!has_walked_blocks(reader)) return "";
  return fmt::format("Sizes {}are block sizes, as the allocator rounded them.\n",
                     reader.catalog().settings.has_no_events ? "" : "of blocks without a stack ");
}

std::string estimate_notice(const trace::Reader& reader) {
  const uint64_t sample_bytes = reader.catalog().settings.sample_bytes;
  if (sample_bytes == 0) return "";
  return fmt::format("All figures are estimates, from one sample in about {} allocated.\n", format_size(sample_bytes));
}

std::string command_line(std::string_view command, const trace::Reader& reader, std::string_view options) {
  const std::string path = (reader.path().starts_with('-') ? "./" : "") + reader.path();
  return fmt::format("heapscope {} {}{}{}", command, shell_quote(path), options.empty() ? "" : " ", options);
}

}  // namespace heapscope::output

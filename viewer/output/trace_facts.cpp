#include "output/trace_facts.h"

#include <fmt/core.h>

#include "support/text.h"
#include "support/units.h"

namespace heapscope::output {

void write_trace_facts(JsonWriter& json, const trace::Reader& reader) {
  json.field("complete", reader.incomplete_reason().empty());
  json.field("estimated", reader.catalog().settings.sample_bytes != 0);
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

#include "output/suppressions.h"

#include <fmt/core.h>

#include "output/writers/table.h"
#include "support/text.h"
#include "support/units.h"

namespace heapscope::output {

std::string suppressions_text(const analysis::Suppressions& suppressions) {
  if (suppressions.entries().empty()) return "";
  Table table({{}, {}, {"", Table::kLeft}, {"", Table::kLeft}}, 2);
  size_t used = 0;
  for (const analysis::Suppression& entry : suppressions.entries()) {
    if (entry.used.count == 0) continue;
    ++used;
    table.add_row({format_size(entry.used.bytes), counted(entry.used.count, "block"), entry.name,
                   fmt::format("{}:{}", base_name(entry.file), entry.line)});
  }
  return fmt::format("Suppressions: {} used, {} unused\n{}", format_count(used),
                     format_count(suppressions.entries().size() - used), table.text());
}

void write_suppressions(JsonWriter& json, const analysis::Suppressions& suppressions) {
  const analysis::Amount total = suppressions.suppressed();
  json.field("suppressed_count", total.count).field("suppressed_bytes", total.bytes).key("suppressions").begin_array();
  for (const analysis::Suppression& entry : suppressions.entries()) {
    json.begin_object().field("name", entry.name).field("file", entry.file).field("line", entry.line);
    json.field("count", entry.used.count).field("bytes", entry.used.bytes);
    json.field("unusable", entry.unusable).end_object();
  }
  json.end_array();
}

}  // namespace heapscope::output

#include "output/census.h"

#include <fmt/core.h>

#include "analysis/events/allocations.h"
#include "output/holders.h"
#include "output/links.h"
#include "output/suspended_tasks.h"
#include "output/trace_facts.h"
#include "output/writers/table.h"
#include "support/units.h"

namespace heapscope::output {
namespace {

std::string_view population_name(const trace::Catalog& catalog, const analysis::Population& population) {
  return population.type != 0 ? std::string_view(catalog.types[population.type].name) : analysis::kUnknownTypeName;
}

}  // namespace

std::string census_text(const trace::Reader& reader, const analysis::Calls& calls, size_t snapshot,
                        const std::vector<analysis::Population>& census, size_t limit) {
  constexpr size_t kHoldersShown = 2;
  const auto size_or_dash = [](uint64_t size) { return size != 0 ? format_size(size) : "-"; };
  Table table({{"At peak"},
               {"Here"},
               {"Bytes"},
               {"Retained"},
               {"Instance"},
               {"Padding"},
               {"Block"},
               {"Spare"},
               {"Type, and what holds it", Table::kLeft}});
  for (const analysis::Population& population : first_rows(census, limit)) {
    // A container's storage has its type only where a snapshot found it.
    const bool is_known_at_peak = !has_walked_blocks(reader) && !population.has_walked_blocks && population.type != 0 &&
                                  reader.catalog().types[population.type].role != trace::TypeRole::kStorage;
    table.add_row({is_known_at_peak ? format_count(population.count_at_peak) : "-", format_count(population.count),
                   format_size(population.bytes), format_size(population.retained_bytes),
                   size_or_dash(population.instance_size), size_or_dash(population.padding),
                   format_size(population.block_bytes / population.count), size_or_dash(population.spare_bytes),
                   category_text(calls, population.type != 0 ? population.type
                                                             : analysis::kFunctionCategory + population.function)});
    for (const analysis::Holder& holder : first_rows(population.holders, kHoldersShown)) {
      // A holder of only a few of many blocks explains nothing.
      if (holder.references * 10 < population.count) break;
      table.add_detail(fmt::format("  {} from {}", counted(holder.references, "reference"), type_text(holder.name)));
    }
  }
  return fmt::format("{}\n{}{}{}", snapshot_heading(reader, snapshot) + size_notice(reader), table.text(),
                     census.size() > limit ? more_rows(census.size() - limit) + "\n" : "",
                     suspended_tasks_text(reader.catalog(), census, limit));
}

void write_census(JsonWriter& json, const trace::Reader& reader, const analysis::Calls& calls, size_t snapshot,
                  const std::vector<analysis::Population>& census, size_t limit) {
  write_snapshot_keys(json, reader, snapshot);
  json.key("rows").begin_array();
  for (const analysis::Population& population : first_rows(census, limit)) {
    json.begin_object().field("type", population_name(reader.catalog(), population)).field("count", population.count);
    if (population.function != 0) json.field("function", calls.function_name(population.function));
    json.field("retained_bytes", population.retained_bytes);
    json.field("count_at_peak", population.count_at_peak)
        .field("bytes", population.bytes)
        .field("block_bytes", population.block_bytes);
    json.field("instance_size", population.instance_size).field("padding", population.padding);
    json.field("spare_bytes", population.spare_bytes).key("holders").begin_array();
    for (const analysis::Holder& holder : population.holders) {
      json.begin_object().field("name", holder.name).field("references", holder.references).end_object();
    }
    json.end_array().end_object();
  }
  json.end_array();
  write_suspended_tasks(json, reader.catalog(), census, limit);
}

}  // namespace heapscope::output

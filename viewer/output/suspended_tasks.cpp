#include "output/suspended_tasks.h"

#include <algorithm>

#include "output/writers/table.h"
#include "support/text.h"
#include "support/units.h"
#include "trace/model/suspended.h"

namespace heapscope::output {
namespace {

std::vector<analysis::Population> suspended_tasks(const trace::Catalog& catalog,
                                                  const std::vector<analysis::Population>& census) {
  std::vector<analysis::Population> tasks;
  for (const analysis::Population& population : census) {
    if (catalog.types[population.type].kind == trace::kSuspendedKind) tasks.push_back(population);
  }
  std::ranges::stable_sort(tasks, std::greater(), &analysis::Population::count);
  return tasks;
}

}  // namespace

std::string suspended_tasks_text(const trace::Catalog& catalog, const std::vector<analysis::Population>& census,
                                 size_t limit) {
  const std::vector<analysis::Population> tasks = suspended_tasks(catalog, census);
  if (tasks.empty()) return "";
  Table table({{"Tasks"}, {"Retained"}, {"Suspended task, and where it waits", Table::kLeft}});
  for (const analysis::Population& task : first_rows(tasks, limit)) {
    table.add_row(
        {format_count(task.count), format_size(task.retained_bytes), printable(catalog.types[task.type].name)});
  }
  return '\n' + table.text() + (tasks.size() > limit ? more_rows(tasks.size() - limit) + '\n' : "");
}

void write_suspended_tasks(JsonWriter& json, const trace::Catalog& catalog,
                           const std::vector<analysis::Population>& census, size_t limit) {
  const std::vector<analysis::Population> tasks = suspended_tasks(catalog, census);
  json.objects("suspended_tasks", first_rows(tasks, limit), [&](const analysis::Population& task) {
    const trace::Type& type = catalog.types[task.type];
    json.field("type", type.name).field("count", task.count).field("retained_bytes", task.retained_bytes);
    json.field("file", type.file).field("line", type.line);
  });
}

}  // namespace heapscope::output

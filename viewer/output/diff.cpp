#include "output/diff.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "analysis/events/allocations.h"
#include "names/names.h"
#include "output/writers/table.h"
#include "support/units.h"

namespace heapscope::output {
namespace {

using analysis::Comparison;

int64_t change_between(uint64_t before, uint64_t after) { return static_cast<int64_t>(after - before); }

std::string changed_totals_text(const Comparison& total) {
  Table table({{"", Table::kLeft}, {"Old"}, {"New"}, {"Change"}, {""}});
  const auto add = [&](const char* name, uint64_t before, uint64_t after, bool is_size) {
    const auto format = is_size ? format_size : format_count;
    const int64_t change = change_between(before, after);
    const std::string share = before == 0 || change == 0 ? "" : "(" + format_percent(std::abs(change), before) + ")";
    table.add_row(
        {name, format(before), format(after), (is_size ? format_size_change : format_count_change)(change), share});
  };
  add("Peak", total.before.at_peak.bytes, total.after.at_peak.bytes, true);
  add("Persistent", total.before.persistent.bytes, total.after.persistent.bytes, true);
  add("Total", total.before.allocated.bytes, total.after.allocated.bytes, true);
  add("# Total", total.before.allocated.count, total.after.allocated.count, false);
  return table.text();
}

std::string changed_rows_text(const std::vector<Comparison>& rows, const char* title, size_t limit) {
  if (rows.empty()) return "";
  Table table({{"At peak"}, {"Persistent"}, {"Total"}, {"# Total"}, {title, Table::kLeft}});
  for (const Comparison& row : first_rows(rows, limit)) {
    const char* remark = row.before.allocated.count == 0 ? "  (new)" : row.after.allocated.count == 0 ? "  (gone)" : "";
    table.add_row({format_size_change(change_between(row.before.at_peak.bytes, row.after.at_peak.bytes)),
                   format_size_change(change_between(row.before.persistent.bytes, row.after.persistent.bytes)),
                   format_size_change(change_between(row.before.allocated.bytes, row.after.allocated.bytes)),
                   format_count_change(change_between(row.before.allocated.count, row.after.allocated.count)),
                   names::short_type(row.name) + remark});
  }
  if (rows.size() > limit) table.add_row({"", "", "", "", more_rows(rows.size() - limit)});
  return "\n" + table.text();
}

std::string changed_snapshots_text(const analysis::Diff& diff, size_t limit) {
  Table table({{"Old"}, {"New"}, {"Change"}, {"Blocks"}, {"Type", Table::kLeft}});
  const auto add = [&](const Comparison& row, const std::string& name) {
    const analysis::Amount &before = row.before.persistent, &after = row.after.persistent;
    table.add_row({format_size(before.bytes), format_size(after.bytes),
                   format_size_change(change_between(before.bytes, after.bytes)),
                   format_count_change(change_between(before.count, after.count)), name});
  };
  add(diff.total, "(all)");
  for (const Comparison& row : first_rows(diff.types, limit)) add(row, names::short_type(row.name));
  if (diff.types.size() > limit) table.add_row({"", "", "", "", more_rows(diff.types.size() - limit)});
  return "The last snapshot of each trace, in block sizes.\n\n" + table.text();
}

}  // namespace

std::string diff_text(const analysis::Diff& diff, size_t limit) {
  if (diff.is_of_snapshots) return changed_snapshots_text(diff, limit);
  const std::string totals = changed_totals_text(diff.total);
  if (diff.types.empty() && diff.functions.empty()) return totals + "\nNo type or function changed.\n";
  const bool only_untyped = diff.types.size() == 1 && diff.types[0].name == analysis::kUnknownTypeName;
  return totals + changed_rows_text(diff.functions, "Responsible function", limit) +
         (only_untyped ? "" : changed_rows_text(diff.types, "Type", limit));
}

void write_both_runs(JsonWriter& json, const analysis::Figures& before, const analysis::Figures& after) {
  for (const auto& [name, figures] : {std::pair("old", before), std::pair("new", after)}) {
    json.key(name).begin_object().field("count", figures.allocated.count).field("bytes", figures.allocated.bytes);
    write_amount(json, "at_peak", figures.at_peak);
    write_amount(json, "persistent", figures.persistent);
    json.end_object();
  }
}

void write_diff(ResultWriter& out, const analysis::Diff& diff, size_t limit) {
  JsonWriter& json = out.json;
  write_both_runs(json.key("total").begin_object(), diff.total.before, diff.total.after);
  json.end_object().objects("types", first_rows(diff.types, limit), [&](const Comparison& row) {
    out.type_name("type", row.name);
    write_both_runs(json, row.before, row.after);
  });
  json.objects("functions", first_rows(diff.functions, limit), [&](const Comparison& row) {
    out.text("function", row.name);
    write_both_runs(json, row.before, row.after);
  });
}

void write_diff(JsonWriter& json, const analysis::Diff& diff, size_t limit) {
  const trace::Catalog none;  // a comparison has names, and no ids of either trace
  ResultWriter out(json, none);
  write_diff(out, diff, limit);
}

}  // namespace heapscope::output

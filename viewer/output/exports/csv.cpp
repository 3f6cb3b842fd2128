#include <fmt/core.h>

#include "output/exports/profiles.h"
#include "output/stacks.h"
#include "support/text.h"

namespace heapscope::output {
namespace {

// An apostrophe keeps a spreadsheet from taking text for a formula. Where the semicolon is the separator, a cell
// may also begin after one.
std::string csv_cell(std::string_view text) {
  std::string cell = "\"";
  bool may_begin_cell = true;
  for (const char letter : text) {
    if (may_begin_cell && std::string_view("=+-@").find(letter) != std::string_view::npos) cell += '\'';
    may_begin_cell = letter == ';' || (may_begin_cell && (letter == ' ' || letter == '"'));
    cell.append(letter == '"' ? 2 : 1, letter);
  }
  return cell + '"';
}

}  // namespace

void write_csv(OutputFile& file, const AllocationReport& report) {
  const analysis::Calls& calls = report.calls;
  const bool by_stack = report.query.by == analysis::GroupBy::kStack;
  file.write(
      fmt::format("name,{0}count,{0}bytes,{0}persistent_count,{0}persistent_bytes,{0}peak_count,{0}peak_bytes{1}\r\n",
                  calls.catalog().settings.sample_bytes ? "estimated_" : "", by_stack ? ",type,stack" : ""));
  absl::flat_hash_map<const analysis::Call*, std::string> sites;
  for (const analysis::Group& group : report.answer.groups) {
    std::string line =
        fmt::format("{},{},{},{},{},{},{}", csv_cell(printable(group_name(calls, report.query.by, group.key))),
                    group.allocated.count, group.allocated.bytes, group.persistent.count, group.persistent.bytes,
                    group.peak_count, group.peak_bytes);
    if (by_stack) {
      std::string stack;
      for (const analysis::Call* call : calls.of_stack(group.stack)) {
        std::string& site = sites[call];
        if (site.empty()) site = site_text(calls, *call);
        stack.append(stack.empty() ? "" : " < ").append(site);
      }
      line += "," + csv_cell(printable(calls.catalog().types[group.type].name)) + "," + csv_cell(stack);
    }
    file.write(line + "\r\n");
  }
}

}  // namespace heapscope::output

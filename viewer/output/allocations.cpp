#include "output/allocations.h"

#include <fmt/ranges.h>

#include "analysis/replay/block_sizes.h"
#include "names/names.h"
#include "output/findings.h"
#include "output/stacks.h"
#include "output/trace_facts.h"
#include "output/writers/table.h"
#include "support/text.h"
#include "support/units.h"

namespace heapscope::output {
namespace {

using analysis::Group;
using analysis::GroupBy;
using analysis::Lifespan;

std::string allocations_heading(const AllocationReport& report) {
  const analysis::Scope& scope = report.answer.scope;
  const Group& total = report.answer.total;
  const auto time = [&](const analysis::Moment& moment) { return format_duration(time_of(report.reader, moment)); };
  const bool whole = scope.from == analysis::kStart && scope.to == analysis::kEnd;
  const std::string match =
      report.query.match.empty() ? "" : fmt::format(", matching '{}'", printable(report.query.match));
  const auto range = [&] {
    return whole ? match : fmt::format(" from {} to {}{}", time(scope.from), time(scope.to), match);
  };
  switch (report.query.lifespan) {
    case Lifespan::kAll:
      return fmt::format("Allocated{}: {}, of which {} persistent (not freed by the end).\n", range(),
                         amount_text(total.allocated), amount_text(total.persistent));
    case Lifespan::kPersistent:
      return fmt::format("Allocated{} and not freed by the end: {}.\n", range(), amount_text(total.persistent));
    case Lifespan::kAtMoment:
      return fmt::format("Alive at {}{}: {}.\n", time(scope.to), match, amount_text(total.persistent));
    case Lifespan::kAtPeak:
      return fmt::format("Alive at the peak, at {}{}: {}.\n", time(scope.to), match, amount_text(total.persistent));
  }
  return "";
}

std::string grouping_title(GroupBy by) {
  switch (by) {
    case GroupBy::kStack:
      return "Stack";
    case GroupBy::kFunction:
      return "Responsible function";
    case GroupBy::kType:
      return "Type";
    case GroupBy::kSize:
      return "Size";
    case GroupBy::kThread:
      return "Thread";
    case GroupBy::kModule:
      return "Responsible module";
    default:
      return "Type, else function";
  }
}

std::vector<std::string> group_label(const AllocationReport& report, const analysis::BlockSizes& block_sizes,
                                     const Group& group, size_t stack_depth) {
  const analysis::Calls& calls = report.calls;
  const GroupBy by = report.query.by;
  if (by == GroupBy::kStack) {
    std::vector<std::string> lines = stack_lines(calls, group.stack, stack_depth);
    if (group.type != 0)
      lines.insert(lines.begin(), "[" + names::short_type(calls.catalog().types[group.type].name) + "]");
    return lines;
  }
  if (by == GroupBy::kFunction || (by == GroupBy::kCategory && group.key >= analysis::kFunctionCategory)) {
    return {responsible_function_text(calls, group.stack)};
  }
  if (by == GroupBy::kSize && group.key != analysis::kFoldedSize) {
    const uint64_t block = block_sizes.of(group.key);
    return {counted(group.key, "byte") +
            (block == group.key ? "" : fmt::format(" (block of {})", format_count(block)))};
  }
  const std::string name = group_name(calls, by, group.key);
  return {by == GroupBy::kType || by == GroupBy::kCategory ? names::short_type(name) : name};
}

void write_group_key(JsonWriter& json, const AllocationReport& report, const analysis::BlockSizes& block_sizes,
                     StackJson& stacks, const Group& group) {
  const trace::Catalog& catalog = report.reader.catalog();
  const auto name = [&] { return group_name(report.calls, report.query.by, group.key); };
  switch (report.query.by) {
    case GroupBy::kStack:
      stacks.write(json.field("type", catalog.types[group.type].name).key("stack"), group.stack);
      break;
    case GroupBy::kFunction: {
      const analysis::Call& call = report.calls.responsible(group.stack);
      json.field("function", name()).field("file", catalog.text(call.location.file));
      json.field("module", catalog.modules[call.module].path);
      break;
    }
    case GroupBy::kType:
      json.field("type", name()).field("language", catalog.types[group.key].language);
      break;
    case GroupBy::kSize:
      if (group.key == analysis::kFoldedSize) {
        json.field("folded", true);
      } else {
        json.field("size", group.key).field("block_size", block_sizes.of(group.key));
      }
      break;
    case GroupBy::kThread: {
      const trace::Thread& thread = catalog.threads[group.key];
      json.field("thread", thread.tid).field("name", thread.name).field("pid", catalog.processes[thread.process].pid);
      break;
    }
    case GroupBy::kModule:
      json.field("module", name());
      break;
    case GroupBy::kCategory:
      json.field("category", name());
      break;
  }
}

}  // namespace

std::string allocations_text(const AllocationReport& report, size_t stack_depth) {
  const analysis::AllocationAnswer& answer = report.answer;
  std::string heading = allocations_heading(report) + estimate_notice(report.reader);
  if (answer.groups.empty()) return heading;

  const bool shows_all = report.query.lifespan == Lifespan::kAll;
  const Table::Column label{grouping_title(report.query.by), Table::kLeft};
  Table table = shows_all ? Table({{"Total"}, {"# Total"}, {"Own peak"}, {"Persistent"}, {"# Persistent"}, label})
                          : Table({{"Bytes"}, {"Share"}, {"Blocks"}, label});
  const auto add_row = [&](const Group& group, const std::string& peak, const std::string& name) {
    const std::string bytes = format_size(group.persistent.bytes), count = format_count(group.persistent.count);
    if (shows_all) {
      table.add_row(
          {format_size(group.allocated.bytes), format_count(group.allocated.count), peak, bytes, count, name});
    } else {
      table.add_row({bytes, format_percent(group.persistent.bytes, answer.total.persistent.bytes), count, name});
    }
  };
  const analysis::BlockSizes block_sizes(report.reader.catalog());
  std::vector<std::vector<std::string>> labels;
  std::vector<std::pair<std::string, trace::StackId>> rows;
  for (const Group& group : answer.groups) {
    labels.push_back(group_label(report, block_sizes, group, stack_depth));
    rows.emplace_back(fmt::to_string(fmt::join(labels.back(), "\n")), group.stack);
  }
  const std::vector<std::string> distinguishing = distinguishing_calls(report.calls, rows);
  for (size_t row = 0; row < rows.size(); ++row) {
    add_row(answer.groups[row], format_size(answer.groups[row].peak_bytes), labels[row][0]);
    for (size_t line = 1; line < labels[row].size(); ++line) table.add_detail("  " + labels[row][line]);
    if (distinguishing[row].empty()) continue;
    table.add_detail(report.query.by == GroupBy::kStack
                         ? "  through " + distinguishing[row]
                         : "  " + group_name(report.calls, report.query.by, answer.groups[row].key));
  }
  if (answer.group_count > answer.groups.size()) {
    const Group shown = analysis::sum(answer.groups);
    add_row({.allocated = answer.total.allocated - shown.allocated,
             .persistent = answer.total.persistent - shown.persistent},
            "", more_rows(answer.group_count - answer.groups.size()));
  }
  return heading + "\n" + table.text();
}

void write_allocations(JsonWriter& json, const AllocationReport& report) {
  const auto write_amounts = [&](const Group& group) {
    json.field("count", group.allocated.count).field("bytes", group.allocated.bytes);
    json.field("persistent_count", group.persistent.count).field("persistent_bytes", group.persistent.bytes);
  };
  write_trace_facts(json.begin_object(), report.reader);
  write_amounts(report.answer.total);
  json.field("row_count", report.answer.group_count).key("rows").begin_array();
  const analysis::BlockSizes block_sizes(report.reader.catalog());
  StackJson stacks(report.reader.catalog());
  for (const Group& group : report.answer.groups) {
    json.begin_object();
    write_amounts(group);
    json.field("peak_count", group.peak_count).field("peak_bytes", group.peak_bytes);
    write_group_key(json, report, block_sizes, stacks, group);
    json.end_object();
  }
  json.end_array().end_object().finish();
}

}  // namespace heapscope::output

#include "output/refcounts.h"

#include <fmt/ranges.h>

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "analysis/events/allocations.h"
#include "names/names.h"
#include "output/links.h"
#include "output/stacks.h"
#include "output/trace_facts.h"
#include "output/writers/table.h"
#include "support/text.h"
#include "support/units.h"

namespace heapscope::output {
namespace {

using analysis::HistoryEntry;
using analysis::Step;

constexpr const char* kStepNames[] = {"allocate", "retain", "release", "autorelease", "free"};

const char* step_name(Step step) { return kStepNames[static_cast<size_t>(step)]; }

std::string counted_type(const CountReport& report, trace::TypeId type) {
  return group_name(report.calls, analysis::GroupBy::kType, type);
}

std::string ranking_text(const CountReport& report) {
  const std::vector<analysis::CountSite>& sites = report.ranking.sites;
  uint64_t retains = 0, releases = 0;
  for (const analysis::CountSite& site : sites) retains += site.retains, releases += site.releases;
  std::string text = fmt::format("{} and {}.\n", counted(retains, "retain"), counted(releases, "release"));
  if (sites.empty()) return text;

  Table table({{"Retains"}, {"Releases"}, {"Type", Table::kLeft}, {"Where", Table::kLeft}});
  std::vector<std::vector<std::string>> lines;
  std::vector<std::pair<std::string, trace::StackId>> rows;
  for (const analysis::CountSite& site : std::span(sites).first(std::min(sites.size(), report.limit))) {
    lines.push_back(stack_lines(report.calls, site.stack, 2));
    rows.emplace_back(fmt::format("{} {}", site.type, fmt::join(lines.back(), "\n")), site.stack);
  }
  const std::vector<std::string> through = distinguishing_calls(report.calls, rows);
  for (size_t row = 0; row < rows.size(); ++row) {
    table.add_row({format_count(sites[row].retains), format_count(sites[row].releases),
                   names::short_type(counted_type(report, sites[row].type), 36), lines[row][0]});
    if (lines[row].size() > 1) table.add_detail("  " + lines[row][1]);
    if (!through[row].empty()) table.add_detail("  through " + through[row]);
  }
  if (sites.size() > report.limit) {
    table.add_row({"", "", "", more_rows(sites.size() - report.limit)});
  }
  return text + "\n" + table.text();
}

std::string survivors_text(const CountReport& report) {
  const std::vector<analysis::Survivor>& survivors = report.ranking.survivors;
  if (survivors.empty()) return "";
  constexpr size_t kNamed = 5;
  std::string list;
  for (size_t index = 0; index < std::min(survivors.size(), kNamed); ++index) {
    const analysis::Survivor& object = survivors[index];
    list += fmt::format("  block {}: {}, count {}\n", object.block, type_text(counted_type(report, object.type)),
                        object.count);
  }
  return fmt::format("\n{} still had a count at the end{}:\n{}For the history of one: {}\n",
                     counted(survivors.size(), "object"), survivors.size() > kNamed ? "; the oldest" : "", list,
                     command_line("refcounts", report.reader, fmt::format("--block {}", survivors[0].block)));
}

std::string unpaired_text(const CountReport& report, const analysis::History& history) {
  std::map<std::pair<Step, trace::StackId>, uint64_t> units;
  for (const HistoryEntry& entry : history.entries) {
    if (entry.unpaired > 0) units[{entry.step, entry.stack}] += entry.unpaired;
  }
  if (units.empty()) return "Every retain has its release.\n";
  Table table({{}, {"", Table::kLeft}}, 2);
  size_t shown = 0;
  for (const auto& [site, count] : units) {
    if (shown++ == report.limit) break;
    const std::vector<std::string> lines = stack_lines(report.calls, site.second, 4);
    table.add_row(
        {site.first == Step::kAllocate ? "the first reference" : counted(count, step_name(site.first)), lines[0]});
    for (size_t line = 1; line < lines.size(); ++line) table.add_detail("  " + lines[line]);
  }
  return "Unpaired (pairs are a guess, from how alike the stacks are):\n" + table.text();
}

// A step is shown with its caller, because a program that counts for itself does all its retains in one function.
std::string step_site(const analysis::Calls& calls, trace::StackId stack) {
  const std::vector<const analysis::Call*> all = calls.of_stack(stack);
  const analysis::Call& site = calls.responsible(stack);
  auto caller = std::find(all.begin(), all.end(), &site);
  if (caller != all.end()) ++caller;
  const bool shows_caller = caller != all.end() && (*caller)->origin >= site.origin;
  return site_text(calls, site) + (shows_caller ? " < " + site_text(calls, **caller) : "");
}

std::string steps_text(const CountReport& report, const analysis::History& history) {
  const std::vector<HistoryEntry>& entries = history.entries;
  Table table({{"#"}, {"Time"}, {"Event", Table::kLeft}, {"Change"}, {"Count"}, {"Pair"}, {"Where", Table::kLeft}});
  // The first and the last steps tell the most.
  const size_t each_end = std::min(report.limit, entries.size());
  for (size_t index = 0; index < entries.size(); ++index) {
    if (index == each_end && entries.size() - index > each_end) {
      const size_t left_out = entries.size() - 2 * each_end;
      table.add_row({"", "", "", "", "", "", more_rows(left_out)});
      index += left_out - 1;
      continue;
    }
    const HistoryEntry& entry = entries[index];
    if (entry.unseen != 0) {
      table.add_row({"", "", "unseen", format_count_change(entry.unseen), std::to_string(entry.count - entry.change)});
    }
    const std::string pair = entry.unpaired ? "none" : entry.partner ? std::to_string(*entry.partner + 1) : "";
    table.add_row({std::to_string(index + 1), format_duration(entry.time), step_name(entry.step),
                   entry.change ? format_count_change(entry.change) : "", std::to_string(entry.count), pair,
                   entry.step == Step::kFree ? "" : step_site(report.calls, entry.stack)});
  }
  return table.text();
}

std::string history_text(const CountReport& report, const analysis::History& history) {
  const HistoryEntry& last = history.entries.back();
  std::string text =
      fmt::format("Block {}: {}, {}, {}.\n\n", history.block, type_text(counted_type(report, history.type)),
                  format_size(history.size), history.freed ? "freed" : fmt::format("not freed, count {}", last.count));
  text += unpaired_text(report, history) + "\n" + steps_text(report, history);
  if (std::any_of(history.entries.begin(), history.entries.end(),
                  [](const HistoryEntry& entry) { return entry.unseen != 0; })) {
    text +=
        "\nAt 'unseen', the object's own count disagrees with this history: calls were inlined or not recorded, or\n"
        "threads raced. A retain may then look unpaired although it was released.\n";
  }
  return text;
}

void write_history(ResultWriter& out, const CountReport& report, const analysis::History& history) {
  JsonWriter& json = out.json;
  json.key("history").begin_object().field("block", history.block).field("type", counted_type(report, history.type));
  json.field("size", history.size).field("freed", history.freed);
  write_count_events(out, history.entries);
  json.end_object();
}

}  // namespace

std::string refcounts_text(const CountReport& report) {
  if (!report.history) return ranking_text(report) + survivors_text(report);
  const std::string history = history_text(report, *report.history);
  return report.ranking.sites.empty() ? history : ranking_text(report) + survivors_text(report) + "\n" + history;
}

void write_count_events(ResultWriter& out, std::span<const HistoryEntry> entries) {
  JsonWriter& json = out.json;
  json.objects("events", entries, [&](const HistoryEntry& entry) {
    json.field("event", step_name(entry.step)).field("time_ns", entry.time);
    json.field("thread", out.catalog.threads[entry.thread].tid);
    json.field("change", entry.change).field("count", entry.count).field("unseen", entry.unseen);
    json.field("unpaired", entry.unpaired).key("partner");
    entry.partner ? json.value(*entry.partner) : json.null();
    out.stack(entry.stack);
  });
}

void write_refcounts(JsonWriter& json, const CountReport& report) {
  const analysis::CountRanking& ranking = report.ranking;
  ResultWriter out(json, report.reader.catalog());
  write_trace_facts(json.begin_object(), report.reader);
  json.key("rows").begin_array();
  for (const analysis::CountSite& site : first_rows(ranking.sites, report.limit)) {
    json.begin_object().field("type", counted_type(report, site.type)).field("retains", site.retains);
    json.field("releases", site.releases).field("autoreleases", site.autoreleases);
    out.stack(site.stack);
    json.end_object();
  }
  json.end_array().key("objects").begin_array();
  for (const analysis::Survivor& object : first_rows(ranking.survivors, report.limit)) {
    json.begin_object().field("block", object.block).field("type", counted_type(report, object.type));
    json.field("count", object.count).end_object();
  }
  json.end_array();
  if (report.history) write_history(out, report, *report.history);
  json.end_object().finish();
}

}  // namespace heapscope::output

#include "output/growth.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>
#include <span>

#include "names/names.h"
#include "output/links.h"
#include "output/trace_facts.h"
#include "output/writers/table.h"
#include "support/text.h"
#include "support/units.h"

namespace heapscope::output {
namespace {

using analysis::Generation;
using analysis::Turnover;

// "accounts (std::map<…>, global) grew by 208 kB in 100 entries, allocated in serve (server.cpp:14)"
std::string owner_text(const analysis::Calls& calls, const analysis::OwnerGrowth& owner) {
  constexpr size_t kLongestType = 28;
  std::vector<std::string> remarks;
  if (!owner.type_name.empty()) remarks.push_back(printable(names::short_type(owner.type_name, kLongestType)));
  if (owner.root == trace::RootKind::kGlobal) remarks.emplace_back("global");
  if (owner.is_guess) remarks.emplace_back("a guess");
  std::string text = owner.root ? type_text(owner.name) : fmt::format("leaked memory ({})", owner.name);
  if (!remarks.empty()) text += fmt::format(" ({})", fmt::join(remarks, ", "));
  text += fmt::format(" {} by {}", owner.net_bytes < 0 ? "shrank" : "grew", format_size(std::abs(owner.net_bytes)));
  if (owner.net_entries != 0) text += " in " + counted(std::abs(owner.net_entries), "entry", "entries");
  return text + origin_text(calls, ", allocated in ", owner.stack);
}

std::string generations_table(std::span<const Generation> generations) {
  Table table({{"Generation", Table::kLeft}, {"Ends at"}, {"Born"}, {"Freed"}, {"Net"}, {"Net blocks"}});
  for (const Generation& generation : generations) {
    table.add_row({generation.name, format_duration(generation.to.time), format_size(generation.total.born.bytes),
                   format_size(generation.total.freed.bytes), format_size_change(generation.total.net_bytes()),
                   format_count_change(generation.total.net_count())});
  }
  return table.text();
}

// Snapshots alone do not tell what was born and freed between them.
std::string snapshots_table(std::span<const Generation> generations, size_t listed) {
  Table table({{"Snapshot", Table::kLeft}, {"At"}, {"Heap"}, {"Net"}, {"Net blocks"}});
  uint64_t heap = 0;
  for (size_t index = 0; index < generations.size(); index++) {
    const Turnover& total = generations[index].total;
    heap += total.net_bytes();
    if (index + listed < generations.size()) continue;
    table.add_row({generations[index].name, format_duration(generations[index].to.time), format_size(heap),
                   index > 0 ? format_size_change(total.net_bytes()) : "",
                   index > 0 ? format_count_change(total.net_count()) : ""});
  }
  return table.text();
}

// Without events, nothing is known after the last snapshot.
size_t known_generations(const GrowthReport& report) {
  return report.generations.size() - (report.reader.catalog().settings.has_no_events ? 1 : 0);
}

std::string generation_details(const GrowthReport& report, const analysis::Calls& calls, size_t index) {
  const Generation& generation = report.generations[index];
  const analysis::GenerationOwners& owners = report.owners[index];
  constexpr int64_t kSmallestShare = 1000;  // one part in so many of the largest growth
  std::string text;
  for (const analysis::OwnerGrowth& owner : first_rows(owners.owners, report.limit)) {
    if (owner.net_bytes > owners.owners.front().net_bytes / kSmallestShare && owner.net_bytes > 0)
      text += fmt::format("  {}\n", owner_text(calls, owner));
  }
  if (!text.empty() && owners.since) {
    text += fmt::format("  (owners are counted from the start of '{}', for lack of a snapshot between)\n",
                        printable(report.generations[*owners.since].name));
  }
  Table table({{.align = Table::kLeft}, {}, {}, {.align = Table::kLeft}}, 2);
  const auto add = [&](std::string_view heading, const std::vector<Turnover>& list, const auto& name_of) {
    for (const Turnover& one : list) {
      if (one.net_bytes() <= 0 || one.id == 0) continue;
      table.add_row({std::string(std::exchange(heading, "")), format_size_change(one.net_bytes()),
                     format_count_change(one.net_count()), name_of(one)});
    }
  };
  add("by type", generation.by_type,
      [&](const Turnover& one) { return type_text(calls.catalog().types[one.id].name); });
  const std::vector<std::string> distinguishing = distinguishing_calls_of(calls, generation);
  add("by stack", generation.by_stack, [&](const Turnover& one) {
    const std::string& through = distinguishing[&one - generation.by_stack.data()];
    return site_text(calls, one.id) + (through.empty() ? "" : ", through " + through);
  });
  if (!table.empty()) text += table.text();
  return text.empty() ? "" : fmt::format("\n{}\n{}", printable(generation.name), text);
}

void write_turnover(JsonWriter& json, const Turnover& turnover) {
  json.field("born_bytes", turnover.born.bytes).field("freed_bytes", turnover.freed.bytes);
  json.field("net_bytes", turnover.net_bytes()).field("born_count", turnover.born.count);
  json.field("freed_count", turnover.freed.count).field("net_count", turnover.net_count());
}

}  // namespace

std::vector<std::string> distinguishing_calls_of(const analysis::Calls& calls, const Generation& generation) {
  std::vector<std::pair<std::string, trace::StackId>> rows;
  rows.reserve(generation.by_stack.size());
  for (const Turnover& one : generation.by_stack) rows.emplace_back(site_text(calls, one.id), one.id);
  return distinguishing_calls(calls, rows);
}

std::string growth_text(const GrowthReport& report) {
  constexpr size_t kListed = 20;
  constexpr size_t kDetailed = 3;
  const analysis::Calls calls(report.reader.catalog());
  const bool has_events = !report.reader.catalog().settings.has_no_events;
  const size_t count = known_generations(report);
  if (!has_events && count < 2) return "Growth needs two snapshots: heapscope inspect PID --every 10s --for 1m\n";
  std::string text = estimate_notice(report.reader) + size_notice(report.reader);
  const size_t listed = std::min(count, std::max(kListed, report.limit));
  if (listed < count)
    text += fmt::format("The last {} of {} generations; --top N shows more.\n", listed, format_count(count));
  const std::span known = std::span(report.generations).first(count);
  text += has_events ? generations_table(known.last(listed)) : snapshots_table(known, listed);

  // The latest generations say most about what goes on growing.
  std::vector<std::string> details;
  for (size_t index = count; index-- > (has_events ? 0 : 1) && details.size() < std::max(kDetailed, report.limit);) {
    if (std::string one = generation_details(report, calls, index); !one.empty()) details.push_back(std::move(one));
  }
  text += fmt::format("{}", fmt::join(details.rbegin(), details.rend(), ""));
  if (count == 1) {
    text +=
        "\nThe trace has one generation. 'heapscope snapshot PID' or 'record --snapshot 10s' divides a run into "
        "more.\n";
  } else if (std::none_of(report.owners.begin(), report.owners.end() - 1, [](const auto& one) { return one.known; })) {
    text +=
        "\nOwners need a snapshot at the end of a generation: use 'heapscope snapshot' in place of 'heapscope mark'.\n";
  }
  return text;
}

void write_owner_keys(ResultWriter& out, const analysis::OwnerGrowth& owner) {
  out.text("name", owner.name);
  out.json.field("net_bytes", owner.net_bytes)
      .field("net_count", owner.net_blocks)
      .field("net_entries", owner.net_entries);
  out.type_name("type", owner.type_name);
  out.json.field("guess", owner.is_guess);
  write_links(out, "path", owner.path);
  out.stack(owner.stack);
}

void write_generation_keys(ResultWriter& out, const GrowthReport& report, size_t index) {
  JsonWriter& json = out.json;
  const Generation& generation = report.generations[index];
  const analysis::GenerationOwners& owners = report.owners[index];
  out.text("name", generation.name);
  write_turnover(json, generation.total);
  if (owners.since) out.text("owners_since", report.generations[*owners.since].name);
  json.objects("owners", first_rows(owners.owners, report.limit),
               [&](const analysis::OwnerGrowth& owner) { write_owner_keys(out, owner); });
  json.objects("types", generation.by_type, [&](const Turnover& type) {
    out.type_name("type", out.catalog.types[type.id].name);
    write_turnover(json, type);
  });
  json.objects("stacks", generation.by_stack, [&](const Turnover& stack) {
    write_turnover(json, stack);
    out.stack(stack.id);
  });
}

void write_growth(JsonWriter& json, const GrowthReport& report) {
  ResultWriter out(json, report.reader.catalog());
  write_trace_facts(json.begin_object(), report.reader);
  json.key("generations").begin_array();
  for (size_t index = 0; index < known_generations(report); index++) {
    json.begin_object();
    write_generation_keys(out, report, index);
    json.end_object();
  }
  json.end_array().end_object().finish();
}

}  // namespace heapscope::output

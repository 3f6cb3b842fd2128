#include "output/memory_kill.h"

#include <fmt/core.h>

#include "analysis/graph/leaks.h"
#include "output/findings.h"
#include "output/holders.h"
#include "output/links.h"
#include "output/processes.h"
#include "output/stacks.h"
#include "output/trace_facts.h"
#include "output/writers/table.h"
#include "support/text.h"
#include "support/units.h"

namespace heapscope::output {
namespace {

constexpr size_t kHoldersAtKill = 8;

std::string kill_headline(const trace::Process& process, const analysis::MemoryKill& kill) {
  const std::string limit = format_size(process.memory_limit);
  const std::string others = kill.others == 0 ? ""
                                              : fmt::format(" So {} {}.", kill.others == 1 ? "was" : "were",
                                                            counted(kill.others, "other process", "other processes"));
  if (kill.is_guess) {
    return fmt::format("{} was probably killed for memory: the trace is cut at {}, at {} of its limit of {}.{}\n",
                       process_label(process), format_duration(kill.time),
                       format_percent(process.memory_near_limit, process.memory_limit), limit, others);
  }
  return fmt::format("{} was killed for memory at {}{}.{}\n", process_label(process), format_duration(kill.time),
                     process.memory_limit != 0 ? ", under a limit of " + limit : "", others);
}

auto with_holders(const trace::Reader& reader, const analysis::Calls& calls, size_t snapshot, const auto& use) {
  const analysis::MemoryGraph graph(reader.catalog(), reader.load_snapshot(snapshot));
  const analysis::Ownership ownership = find_ownership(reader, graph, snapshot);
  return use(HolderTree{calls, graph, ownership});
}

}  // namespace

std::string memory_kill_text(const trace::Reader& reader, const analysis::Calls& calls,
                             const analysis::MemoryKill& kill) {
  const trace::Process& process = reader.catalog().processes[kill.process];
  const std::string pid = reader.catalog().processes.size() > 1 ? fmt::format("--pid {} ", process.pid) : "";
  std::string text = kill_headline(process, kill);
  if (!kill.functions.empty()) {
    Table table({{}, {}, {"", Table::kLeft}}, 2);
    for (const analysis::Group& group : kill.functions) {
      table.add_row({format_size(group.persistent.bytes), format_percent(group.persistent.bytes, kill.alive.bytes),
                     responsible_function_text(calls, group.stack)});
    }
    text += fmt::format("\nAlive then: {}{}{}  ({})\n{}", reader.catalog().settings.sample_bytes != 0 ? "about " : "",
                        amount_text(kill.alive), process.attached ? " from after the attach" : "",
                        command_line("allocations", reader, pid + "--sort persistent"), table.text());
  }
  if (!kill.snapshot) return text + "\nNo snapshot shows what held it.\n\n";

  const trace::SnapshotInfo& info = reader.snapshots()[*kill.snapshot];
  text += fmt::format("\nWhat held it: {} in snapshot '{}', {} earlier  ({})\n",
                      format_size(reader.snapshot_size(*kill.snapshot).bytes), printable(info.name),
                      format_duration(kill.time - std::min(kill.time, info.time)),
                      command_line("why", reader, pid + "--snapshot last"));
  return text +
         with_holders(reader, calls, *kill.snapshot,
                      [](const HolderTree& tree) { return holders_text(tree, kHoldersAtKill); }) +
         '\n';
}

void write_memory_kill(JsonWriter& json, const trace::Reader& reader, const analysis::Calls& calls,
                       const analysis::MemoryKill& kill) {
  const trace::Process& process = reader.catalog().processes[kill.process];
  json.begin_object().field("pid", process.pid).field("guess", kill.is_guess).field("time_ns", kill.time);
  json.field("limit_bytes", process.memory_limit);
  json.objects("alive", kill.functions, [&](const analysis::Group& group) {
    json.field("function", calls.function_name(group.key));
    json.field("count", group.persistent.count).field("bytes", group.persistent.bytes);
  });
  if (kill.snapshot) {
    json.field("snapshot", reader.snapshots()[*kill.snapshot].name);
    with_holders(reader, calls, *kill.snapshot,
                 [&](const HolderTree& tree) { write_holders(json, tree, kHoldersAtKill); });
  }
  json.end_object();
}

}  // namespace heapscope::output

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "analysis/graph/snapshot_choice.h"
#include "output/processes.h"
#include "output/trace_facts.h"
#include "support/text.h"
#include "support/units.h"
#include "web/answer.h"
#include "web/event_answers.h"

namespace heapscope::web {
namespace {

constexpr size_t kMostUnseen = 6;

std::string coverage_of(const trace::Reader& reader) {
  const trace::Catalog& catalog = reader.catalog();
  const trace::Process& process = catalog.processes[analysis::main_process(catalog, {reader.chosen_processes()})];
  if (catalog.settings.has_no_events) {
    return fmt::format("Inspected {} (pid {}): {} and no events, so blocks have no stacks. Sizes are block sizes.",
                       base_name(process.program), process.pid, counted(reader.snapshots().size(), "snapshot"));
  }
  const auto count_of = [](const auto& table) {
    uint64_t count = 0;
    for (const auto& entry : table) count += std::max<uint64_t>(entry.merged, 1);
    return count;
  };
  const size_t others = count_of(catalog.processes) - 1;
  const uint64_t sample_bytes = catalog.settings.sample_bytes;
  return fmt::format("Traced {} (pid {}){} for {}: {} on {}{}; {}.", base_name(process.program), process.pid,
                     others > 0 ? " and " + counted(others, "other process", "other processes") : "",
                     format_duration(reader.duration()),
                     sample_bytes > 0 ? fmt::format("one sample in about {} allocated", format_size(sample_bytes))
                                      : counted(reader.totals().allocations, "allocation"),
                     counted(count_of(catalog.threads), "thread"),
                     process.allocator.empty() ? "" : ", with " + process.allocator,
                     output::ending_phrase(reader, process));
}

}  // namespace

std::string trace_answer(const trace::Reader& reader, const analysis::Calls& calls, uint64_t revision,
                         bool is_digested) {
  const trace::Catalog& catalog = reader.catalog();
  Answer answer(calls);
  answer.text("file", base_name(reader.path()));
  answer.field("revision", revision).field("growing", revision > 0 && reader.is_live());
  answer.field("duration", reader.duration()).field("allocations", reader.totals().allocations);
  answer.field("sampleBytes", catalog.settings.sample_bytes).field("hasRefcounts", reader.totals().count_events > 0);
  answer.field("hasEvents", !catalog.settings.has_no_events)
      .field("hasWalkedBlocks", output::has_walked_blocks(reader));
  answer.field("mainProcess", analysis::main_process(catalog, {reader.chosen_processes()}))
      .field("mainSnapshot", analysis::largest_snapshot(reader).value_or(0));
  answer.text("coverage", coverage_of(reader));
  std::vector<std::string> unseen = output::blind_spots(reader, {reader.chosen_processes()});
  if (is_digested)
    unseen.insert(unseen.begin(),
                  "while a long trace grows, the histograms of the whole run lack older blocks that were freed; zoom "
                  "in for exact ones");
  if (unseen.size() > kMostUnseen) {
    unseen[kMostUnseen - 1] =
        fmt::format("and {} more, which `heapscope summary` lists", unseen.size() - kMostUnseen + 1);
    unseen.resize(kMostUnseen);
  }
  answer.lines("unseen", unseen);
  trace::ProcessId id = 0;
  answer.objects("processes", catalog.processes, [&](const trace::Process& process) {
    answer.field("pid", process.pid).field("running", process.ending == trace::Ending::kRunning);
    answer.text("name", base_name(process.program));
    answer.text("command", output::process_command(process));
    const trace::Totals& totals = reader.totals(id++);
    answer.field("allocations", totals.allocations).field("peak", totals.peak_bytes);
  });
  answer.objects("roles", analysis::find_roles(reader, calls, {reader.chosen_processes()}),
                 [&](const analysis::Role& role) {
                   answer.text("name", output::role_name(calls, role));
                   answer.column("processes", role.processes, std::identity());
                 });
  answer.objects("threads", catalog.threads, [&](const trace::Thread& thread) {
    answer.field("process", thread.process).field("tid", thread.tid);
    answer.text("name", thread.name);
  });
  const auto write_flag = [&](const auto& flag) {
    answer.field("process", flag.process).field("time", flag.time);
    answer.text("name", flag.name);
  };
  answer.objects("marks", catalog.marks, write_flag);
  size_t index = 0;
  answer.objects("snapshots", reader.snapshots(), [&](const trace::SnapshotInfo& snapshot) {
    write_flag(snapshot);
    const trace::SnapshotSize size = reader.snapshot_size(index++);
    answer.field("count", size.blocks).field("bytes", size.bytes);
    answer.field("pause", snapshot.pause).field("atExit", snapshot.cause == trace::SnapshotCause::kExit);
  });
  return answer.close();
}

}  // namespace heapscope::web

#include "output/leaks.h"
#include "output/links.h"
#include "output/provenance.h"
#include "output/trace_facts.h"
#include "output/writers/table.h"

namespace heapscope::output {
namespace {

void write_part_keys(ResultWriter& out, const analysis::LostPart& part) {
  out.json.field("count", part.blocks.count).field("bytes", part.blocks.bytes);
  out.type_name("type", out.catalog.types[part.type].name);
  if (part.block_size != 0) out.json.field("block_size", part.block_size);
  out.stack(part.stack);
  out.extend(part);
}

void write_retains(ResultWriter& out, std::span<const trace::StackId> stacks) {
  out.json.list("unpaired_retains", stacks, [&](trace::StackId stack) { out.stack_value(stack); });
}

void write_example_keys(ResultWriter& out, const analysis::Example& example) {
  out.json.field("pid", out.catalog.processes[example.process].pid).field("address", address_text(example.address));
  out.extend(example);
}

}  // namespace

void write_ring_keys(ResultWriter& out, const analysis::CycleGroup& cycle) {
  out.json.field("likely", cycle.likely).field("length", cycle.length);
  write_links(out, "edges", cycle.links);
  const auto write_advice_keys = [&](const analysis::Advice& advice) {
    out.json.field("remedy", analysis::remedy_name(advice.remedy));
    write_link(out, "weaken", cycle.links[advice.link]);
    out.text("advice", advice.text);
    out.extend(cycle, advice);
  };
  write_advice_keys(cycle.advice.front());
  out.json.objects("alternatives", std::span(cycle.advice).subspan(1), write_advice_keys);
  out.stack(cycle.stack);
}

void write_findings(ResultWriter& out, const analysis::Leaks& leaks, size_t limit, size_t part_limit) {
  JsonWriter& json = out.json;
  write_amount(json, "leaked", leaks.leaked());
  write_amount(json, "reachable", leaks.reachable);
  write_amount(json, "inherited", leaks.inherited);
  write_amount(json, "runtime", leaks.runtime_owned);
  write_amount(json, "ignored", leaks.ignored);
  write_amount(json, "garbage", leaks.garbage);
  json.objects("cycles", first_rows(leaks.cycles, limit), [&](const analysis::CycleGroup& cycle) {
    json.field("count", cycle.count).field("bytes", cycle.held.bytes).field("blocks", cycle.held.count);
    write_ring_keys(out, cycle);
    write_retains(out, first_rows(cycle.unpaired_retains, part_limit));
    write_provenance_keys(out, cycle.provenance);
    write_example_keys(out, cycle.example);
  });
  json.objects("lost", first_rows(leaks.lost, limit), [&](const analysis::LostGroup& lost) {
    write_part_keys(out, {lost.stack, lost.type, lost.held, lost.parts.front().block_size});
    json.field("structures", lost.structures).field("unreleased", lost.unreleased);
    json.objects("parts", first_rows(lost.parts, part_limit),
                 [&](const analysis::LostPart& part) { write_part_keys(out, part); });
    write_retains(out, first_rows(lost.unpaired_retains, part_limit));
    write_provenance_keys(out, lost.provenance);
    write_example_keys(out, lost.example);
  });
  json.objects("overdue", first_rows(leaks.overdue, limit), [&](const analysis::OverdueGroup& group) {
    json.field("count", group.count).field("bytes", group.held.bytes).field("blocks", group.held.count);
    out.type_name("type", out.catalog.types[group.type].name);
    write_links(out, "path", group.path);
    out.stack(group.stack);
    json.key("expectation");
    out.stack_value(group.expectation);
    write_provenance_keys(out, group.provenance);
    write_example_keys(out, group.example);
  });
  write_known(json, leaks.known);
  json.objects("self_owned", first_rows(leaks.self_owned, limit), [&](const analysis::SelfOwnedGroup& group) {
    json.field("count", group.count).field("bytes", group.held.bytes).field("blocks", group.held.count);
    write_links(out, "edges", group.links);
    write_link(out, "pointer", group.pointer);
    write_example_keys(out, group.example);
  });
  json.objects("weakly_held", first_rows(leaks.weakly_held, limit), [&](const analysis::WeaklyHeldGroup& group) {
    json.field("count", group.held.count).field("bytes", group.held.bytes);
    out.type_name("type", out.catalog.types[group.type].name);
    json.field("side_table", group.side_table);
    write_link(out, "holder", group.holder);
    write_example_keys(out, group.example);
  });
}

void write_leaks(JsonWriter& json, const trace::Reader& reader, const analysis::TraceLeaks& leaks, size_t limit) {
  write_trace_facts(json, reader);
  ResultWriter out(json, reader.catalog());
  write_findings(out, leaks, limit, SIZE_MAX);
  json.objects("unjudged", leaks.unjudged, [&](trace::ProcessId id) {
    json.field("pid", out.catalog.processes[id].pid).field("program", out.catalog.processes[id].program);
  });
}

}  // namespace heapscope::output

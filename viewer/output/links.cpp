#include "output/links.h"

#include <fmt/core.h>

#include "names/names.h"
#include "output/writers/table.h"
#include "support/text.h"
#include "support/units.h"

namespace heapscope::output {
namespace {

using analysis::Link;

std::vector<std::string> path_steps(const trace::Catalog& catalog, std::span<const Link> links) {
  std::vector<std::string> steps;
  for (size_t i = 0; i < links.size(); i++) {
    const Link& link = links[i];
    if (link.skipped > 0) steps.push_back(fmt::format("… {} more …", format_count(link.skipped)));
    std::string step = field_text(catalog, link);
    if (link.strength == trace::Strength::kWeak || link.strength == trace::Strength::kUnowned) {
      step += fmt::format(" ({})", analysis::strength_name(link.strength));
    }
    if (link.repeats > 1) {
      if (i == 0 || links[i - 1].repeats != link.repeats || link.skipped > 0) step.insert(0, "(");
      if (i + 1 == links.size() || links[i + 1].repeats != link.repeats || links[i + 1].skipped > 0) {
        step += fmt::format(") × {}", format_count(link.repeats));
      }
    }
    steps.push_back(std::move(step));
  }
  if (!links.empty() && !links.back().to.empty()) steps.push_back(type_text(links.back().to));

  constexpr size_t kStepsAtEachEnd = 6;
  if (steps.size() > 2 * kStepsAtEachEnd + 1) {
    steps.erase(steps.begin() + kStepsAtEachEnd + 1, steps.end() - kStepsAtEachEnd);
    steps[kStepsAtEachEnd] = "…";
  }
  return steps;
}

void write_link_keys(ResultWriter& out, const Link& link) {
  out.type_name("from", link.from);
  out.text("field", link.field);
  out.type_name("to", link.to);
  out.json.field("strength", analysis::strength_name(link.strength));
  if (link.is_guess) out.json.field("guess", true);
  if (link.repeats > 1) out.json.field("repeats", link.repeats);
  if (link.skipped > 0) out.json.field("skipped", link.skipped);
  out.extend(link);
}

}  // namespace

void write_link(ResultWriter& out, std::string_view key, const Link& link) {
  out.json.key(key).begin_object();
  write_link_keys(out, link);
  out.json.end_object();
}

void write_links(ResultWriter& out, std::string_view key, std::span<const Link> links) {
  out.json.objects(key, links, [&](const Link& link) { write_link_keys(out, link); });
}

std::string type_text(std::string_view name) { return printable(names::short_type(name)); }

std::string address_text(uint64_t address) { return fmt::format("{:#x}", address); }

std::string field_text(const trace::Catalog& catalog, const Link& link) {
  const std::string field = printable(link.field);
  if (!field.empty() && analysis::captured_name(catalog, link) == link.field) {
    return fmt::format("{} captures {}", type_text(link.from), field);
  }
  return analysis::join_to_source(type_text(link.from), field, link.is_from_frame);
}

std::string reference_text(const trace::Catalog& catalog, const Link& link) {
  if (!link.is_offset && !link.field.empty()) return field_text(catalog, link);
  return fmt::format("the reference from {} to {}", type_text(link.from), type_text(link.to));
}

std::string path_text(const trace::Catalog& catalog, std::span<const Link> links, size_t indent) {
  std::string text;
  std::string line(indent, ' ');
  for (const std::string& step : path_steps(catalog, links)) {
    if (line.size() == indent) {
      line += step;
      continue;
    }
    if (display_width(line) + display_width(step) + 4 > line_width()) {
      text += line + '\n';
      line.assign(indent + 1, ' ');
    }
    line += " -> " + step;
  }
  return text + line + '\n';
}

std::string snapshot_text(const trace::Reader& reader, size_t snapshot) {
  const trace::SnapshotInfo& info = reader.snapshots()[snapshot];
  std::string text = info.cause == trace::SnapshotCause::kExit    ? "at exit"
                     : info.cause == trace::SnapshotCause::kCrash ? "at the crash"
                     : info.name.empty() ? fmt::format("in the snapshot at {}", format_duration(info.time))
                                         : fmt::format("in snapshot '{}'", printable(info.name));
  if (reader.catalog().processes.size() == 1) return text;
  const trace::Process& process = reader.catalog().processes[info.process];
  return fmt::format("{} of {} (pid {})", text, printable(base_name(process.program)), process.pid);
}

}  // namespace heapscope::output

#include "output/findings.h"

#include <fmt/ranges.h>

#include <vector>

#include "output/links.h"
#include "output/stacks.h"
#include "support/text.h"
#include "support/units.h"

namespace heapscope::output {

std::string amount_text(const analysis::Amount& amount) {
  return format_size(amount.bytes) + " in " + counted(amount.count, "block");
}

std::string leaks_phrase(const analysis::Leaks& leaks) {
  if (leaks.leaked().count == 0) return "none";
  uint64_t cycles = 0, likely = 0, lost = 0, overdue = 0;
  for (const analysis::CycleGroup& cycle : leaks.cycles) (cycle.likely ? likely : cycles) += cycle.count;
  for (const analysis::LostGroup& group : leaks.lost) lost += group.held.count;
  for (const analysis::OverdueGroup& group : leaks.overdue) overdue += group.count;
  std::vector<std::string> parts;
  if (cycles) parts.push_back(counted(cycles, "retain cycle"));
  if (likely) parts.push_back(counted(likely, "likely retain cycle"));
  if (lost) parts.push_back(counted(lost, "lost block"));
  if (overdue) parts.push_back(counted(overdue, "object") + " that should have been freed");
  return fmt::format("{} in {}", format_size(leaks.leaked().bytes), fmt::join(parts, " and "));
}

std::string cycle_phrase(const trace::Catalog& catalog, const analysis::CycleGroup& cycle) {
  const analysis::Link& link = cycle.culprit();
  const std::string_view kind = cycle.likely ? "likely retain cycle" : "retain cycle";
  const analysis::Remedy remedy = cycle.advice.front().remedy;
  if (remedy == analysis::Remedy::kNone) return fmt::format("{} through {}", kind, type_text(cycle.links.front().from));
  const std::string target = link.is_offset || link.field.empty() ? "" : " -> " + type_text(link.to);
  return fmt::format("{}: {} {}{}", kind, analysis::remedy_name(remedy), reference_text(catalog, link), target);
}

std::string lost_phrase(const analysis::Calls& calls, trace::StackId stack, trace::TypeId type, uint64_t block_size,
                        trace::ModuleId library) {
  if (block_size != 0) return fmt::format("lost: blocks of {}", format_size(block_size));
  if (stack == 0 && type != 0) return "lost: " + type_text(calls.catalog().types[type].name);
  const std::string name = type ? type_text(calls.catalog().types[type].name) + " " : "";
  if (library == 0 || library == calls.responsible(stack).module)
    return fmt::format("lost: {}from {}", name, site_text(calls, stack));
  return fmt::format("lost: {}from {}, under {}", name, printable(base_name(calls.catalog().modules[library].path)),
                     site_text(calls, stack));
}

std::string overdue_phrase(const trace::Catalog& catalog, const analysis::OverdueGroup& group) {
  const std::string name = group.type ? type_text(catalog.types[group.type].name) : "a block";
  return "not freed: " + name + (group.path.empty() ? "" : ", held by " + field_text(catalog, group.path.back()));
}

std::string known_text(std::span<const analysis::KnownGroup> known) {
  if (known.empty()) return "";
  std::string text = "Set apart as known to be harmless, unless you add --include-known:\n";
  for (const analysis::KnownGroup& group : known)
    text += fmt::format("  {}: {}\n", amount_text(group.held), group.reason);
  return text;
}

}  // namespace heapscope::output

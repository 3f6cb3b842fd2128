#include "output/finding_details.h"

#include <fmt/core.h>

#include <algorithm>

#include "names/test_functions.h"
#include "output/findings.h"
#include "output/links.h"
#include "output/provenance.h"
#include "output/stacks.h"
#include "output/writers/table.h"
#include "support/text.h"
#include "support/units.h"

namespace heapscope::output {
namespace {

std::string blocks_of_type(const trace::Catalog& catalog, uint64_t count, const analysis::LostPart& part) {
  const trace::TypeId type = part.type;
  if (part.block_size != 0) return fmt::format("{} of {}", counted(count, "block"), format_size(part.block_size));
  return type == 0 ? counted(count, "block")
                   : fmt::format("{} {}", format_count(count), type_text(catalog.types[type].name));
}

std::string titled_stack(const analysis::Calls& calls, std::string_view title, trace::StackId stack, size_t depth) {
  std::string text;
  for (const std::string& line : stack_lines(calls, stack, depth)) {
    if (!text.empty() && names::is_test_runner(line)) break;
    text += fmt::format("  {:>{}} {}\n", text.empty() ? title : "from", title.size(), line);
  }
  return text;
}

std::string unpaired_retains_text(const analysis::Calls& calls, const std::vector<trace::StackId>& stacks,
                                  trace::StackId creation) {
  std::string text;
  for (const trace::StackId stack : first_rows(stacks, 3)) {
    text += stack == creation ? "  never released: the reference that it was created with\n"
                              : titled_stack(calls, "unpaired retain in", stack, 3);
  }
  return text;
}

// Where the field is declared, if that is known.
std::string declaration_text(const trace::Catalog& catalog, const analysis::Link& link) {
  const trace::Field* field = first_field(catalog, link);
  if (field == nullptr || field->file.empty()) return "";
  return fmt::format(" at {}:{}", printable(base_name(field->file)), field->line);
}

std::string advice_text(const trace::Catalog& catalog, const analysis::CycleGroup& cycle,
                        const analysis::Advice& advice) {
  if (advice.remedy == analysis::Remedy::kNone) return "  none of these references is known to be the program's own\n";
  const analysis::Link& link = cycle.links[advice.link];
  const std::string_view capture =
      advice.remedy == analysis::Remedy::kWeaken ? analysis::captured_name(catalog, link) : "";
  return fmt::format(
      "  {}{}: {}{}\n", &advice == cycle.advice.data() ? "" : "or ", analysis::remedy_name(advice.remedy),
      capture.empty() ? reference_text(catalog, link) + declaration_text(catalog, link) : printable(capture),
      advice.text.empty() ? "" : fmt::format(" ({})", printable(advice.text)));
}

// A stack shows the innermost call that has a name or is the program's, which need not be in the library that
// allocated.
std::string allocation_text(const analysis::Calls& calls, trace::StackId stack, const analysis::Provenance& provenance,
                            size_t depth) {
  if (stack == 0) return "";
  if (provenance.library == 0 || provenance.library == calls.responsible(stack).module)
    return titled_stack(calls, "allocated in", stack, depth);
  return fmt::format("  allocated by {}\n{}", library_text(calls.catalog(), provenance),
                     titled_stack(calls, "       under", stack, depth));
}

std::string provenance_text(const analysis::Provenance& provenance, const Detail& detail) {
  return (detail.tests == 0 ? "" : tests_text(provenance, 2, detail.tests)) +
         (provenance.known.empty() ? "" : fmt::format("  known: {}\n", provenance.known));
}

}  // namespace

std::string finding_text(const analysis::Calls& calls, const analysis::CycleGroup& cycle, const Detail& detail) {
  const trace::Catalog& catalog = calls.catalog();
  std::string text =
      fmt::format("{} {} {}\n", counted(cycle.count, cycle.likely ? "likely retain cycle" : "retain cycle"),
                  cycle.count == 1 ? "holds" : "hold", amount_text(cycle.held));
  text += path_text(catalog, cycle.links, 2);
  if (const uint64_t others = cycle.provenance.variants - 1; others > 0) {
    text += fmt::format("  and {}{}\n", counted(others, "other kind of cycle", "other kinds of cycle"),
                        cycle.provenance.known.empty() ? " that the same change ends" : "");
  }
  for (const analysis::Advice& advice : cycle.advice) text += advice_text(catalog, cycle, advice);
  text += cycle.stack != 0
              ? allocation_text(calls, cycle.stack, cycle.provenance, detail.stack_depth)
              : fmt::format("  {} at {}\n", type_text(cycle.links.front().from), address_text(cycle.example.address));
  if (cycle.likely) {
    text += "  a guess: the counts fit, but not every one of these pointers is known to own its target\n";
    text += unpaired_retains_text(calls, cycle.unpaired_retains, cycle.stack);
  }
  return text + provenance_text(cycle.provenance, detail);
}

std::string finding_text(const analysis::Calls& calls, const analysis::LostGroup& lost, const Detail& detail) {
  const trace::Catalog& catalog = calls.catalog();
  const std::string heads = blocks_of_type(catalog, lost.structures, lost.parts.front());
  std::string text = lost.held.count == lost.structures
                         ? fmt::format("{} lost in {}", format_size(lost.held.bytes), heads)
                         : fmt::format("{} lost in {} and the {} that {}", format_size(lost.held.bytes), heads,
                                       counted(lost.held.count - lost.structures, "block"),
                                       lost.structures == 1 ? "it holds" : "they hold");
  text += fmt::format(", {} {}\n", lost.structures == 1 ? "at" : "such as", address_text(lost.example.address));
  text += allocation_text(calls, lost.stack, lost.provenance, detail.stack_depth);
  if (lost.unreleased > 0) {
    const std::string& name = calls.catalog().types[lost.type].release_name;
    const std::string release = name.empty() ? "release" : printable(name);
    text += fmt::format("  {} missing\n", counted(lost.unreleased, release + " is", release + "s are"));
  }
  text += unpaired_retains_text(calls, lost.unpaired_retains, lost.stack);
  constexpr size_t kShownParts = 4;
  for (const analysis::LostPart& part : first_rows(lost.parts, kShownParts).subspan(1)) {
    text += fmt::format("  holds {} in {}{}\n", format_size(part.blocks.bytes),
                        blocks_of_type(catalog, part.blocks.count, part), origin_text(calls, " from ", part.stack));
  }
  return text + provenance_text(lost.provenance, detail);
}

std::string finding_text(const analysis::Calls& calls, const analysis::OverdueGroup& group, const Detail& detail) {
  const trace::Catalog& catalog = calls.catalog();
  std::string text =
      fmt::format("{} should have been freed, and {} {}, {} {}\n",
                  blocks_of_type(catalog, group.count, {.type = group.type}), group.count == 1 ? "holds" : "hold",
                  amount_text(group.held), group.count == 1 ? "at" : "such as", address_text(group.example.address));
  text += group.path.empty() ? "  no root leads there\n" : path_text(catalog, group.path, 2);
  if (std::ranges::any_of(group.path, &analysis::Link::is_guess))
    text += "  a guess: the path leads through a word that only looks like a pointer\n";
  text += titled_stack(calls, " expected in", group.expectation, detail.stack_depth);
  text += allocation_text(calls, group.stack, group.provenance, detail.stack_depth);
  return text + provenance_text(group.provenance, detail);
}

}  // namespace heapscope::output

#include "output/provenance.h"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "output/writers/table.h"
#include "support/text.h"
#include "support/units.h"

namespace heapscope::output {
namespace {

using analysis::Test;
using analysis::TestShare;

std::vector<TestShare> shares_of_kind(const analysis::Provenance& provenance, Test::Kind kind) {
  std::vector<TestShare> shares = provenance.tests;
  std::erase_if(shares, [&](const TestShare& share) { return share.test.kind != kind; });
  return shares;
}

// A name is never cut or split, so that it can be searched for and given to the runner.
std::string names_text(std::string_view lead, const std::vector<TestShare>& shares, size_t indent, size_t limit) {
  if (shares.empty()) return "";
  std::vector<std::string> items;
  for (const auto& [test, count] : first_rows(shares, limit)) {
    const std::string_view quote = test.name.find(' ') != std::string::npos ? "\"" : "";
    items.push_back(
        fmt::format("{0}{1}{0}{2}", quote, printable(test.name), count > 1 ? " (" + format_count(count) + ")" : ""));
  }
  if (shares.size() > limit) items.push_back(fmt::format("and {} more", format_count(shares.size() - limit)));
  std::string text, line = fmt::format("{:{}}{}{}", "", indent, lead, shares.size() == 1 ? "" : "s");
  for (const std::string& item : items) {
    if (&item != items.data() && display_width(line) + display_width(item) + 2 > line_width()) {
      text += line + '\n';
      line.assign(indent + 1, ' ');
    }
    line += " " + item + (&item == &items.back() ? "" : ",");
  }
  return text + line + '\n';
}

}  // namespace

std::string tests_text(const analysis::Provenance& provenance, size_t indent, size_t limit) {
  constexpr size_t kMostMarks = 20;  // a service may have thousands
  std::string text =
      names_text("in test", shares_of_kind(provenance, Test::Kind::kNamed), indent, limit) +
      names_text("before mark", shares_of_kind(provenance, Test::Kind::kMark), indent, std::min(limit, kMostMarks));
  for (const TestShare& share : shares_of_kind(provenance, Test::Kind::kOneOfSeveral)) {
    text += fmt::format("{:{}}{} made while several tests ran; run them one at a time to see which\n", "", indent,
                        format_count(share.count));
  }
  return text;
}

std::string library_text(const trace::Catalog& catalog, const analysis::Provenance& provenance) {
  return printable(base_name(catalog.modules[provenance.library].path));
}

void write_known(JsonWriter& json, std::span<const analysis::KnownGroup> known) {
  json.objects("known", known, [&](const analysis::KnownGroup& group) {
    json.field("reason", group.reason).field("count", group.count);
    json.field("bytes", group.held.bytes).field("blocks", group.held.count);
  });
}

void write_provenance_keys(ResultWriter& out, const analysis::Provenance& provenance) {
  std::vector<TestShare> named = provenance.tests;
  uint64_t among_several = 0;
  std::erase_if(named, [&](const TestShare& share) {
    if (share.test.kind == Test::Kind::kOneOfSeveral) among_several = share.count;
    return share.test.kind == Test::Kind::kOneOfSeveral;
  });
  out.json.objects("tests", named, [&](const TestShare& share) {
    out.text("name", share.test.name);
    out.json.field("count", share.count);
    if (share.test.kind == Test::Kind::kMark) out.json.field("mark", true);
  });
  out.json.field("in_parallel_tests", among_several).field("variants", provenance.variants);
  out.text("library", out.catalog.modules[provenance.library].path);
  out.text("known_reason", provenance.known);
}

}  // namespace heapscope::output

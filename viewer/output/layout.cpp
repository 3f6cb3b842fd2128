#include "output/layout.h"

#include <fmt/core.h>

#include <algorithm>

#include "output/links.h"
#include "output/trace_facts.h"
#include "output/why.h"
#include "output/writers/table.h"
#include "support/text.h"
#include "support/units.h"

namespace heapscope::output {
namespace {

constexpr uint64_t kReferenceSize = 8;

std::string exact_bytes(uint64_t size) { return format_count(size) + " B"; }

// A row's bytes at their place in the two words that it starts in.
std::string drawing(uint64_t offset, uint64_t size, char mark) {
  constexpr uint64_t kWidth = 16;
  std::string cells(kWidth, ' ');
  const uint64_t first = offset % 8;
  std::fill_n(cells.begin() + first, std::min(size, kWidth - first), mark);
  if (size > kWidth - first) cells.back() = '>';
  return '|' + cells.insert(8, "|") + '|';
}

// Private data comes first, at negative offsets.
std::vector<trace::Field> all_fields(const trace::Type& type) {
  std::vector<trace::Field> fields = type.header_fields;
  for (trace::Field& field : fields) field.offset -= type.header_size;
  fields.insert(fields.end(), type.fields.begin(), type.fields.end());
  return fields;
}

std::string fields_text(const trace::Type& type, const analysis::Layout& layout, size_t limit) {
  std::vector<std::pair<uint64_t, std::vector<std::string>>> rows;  // by offset in the block
  const auto add = [&](uint64_t offset, uint64_t size, char mark, std::string name, std::string kind) {
    const bool is_private = static_cast<int64_t>(offset) < 0;
    rows.push_back({offset + type.header_size,
                    {is_private ? "-" + format_count(-offset) : format_count(offset), format_count(size),
                     drawing(offset, size, mark), std::move(name), std::move(kind)}});
  };
  for (const trace::Field& field : all_fields(type)) {
    std::string kind = type_text(field.type);
    if (field.strength != trace::Strength::kNone)
      kind += fmt::format("  ({})", analysis::strength_name(field.strength));
    if (!field.declared_in.empty()) kind += "  from " + type_text(field.declared_in);
    add(field.offset, field.size, '#', field.name, std::move(kind));
  }
  for (const analysis::Gap& gap : layout.gaps)
    add(gap.offset, gap.size, gap.is_header ? '=' : '.', gap.is_header ? "(header)" : "(padding)", "");
  if (type.stride > type.size) add(type.size, type.stride - type.size, '.', "(padding in an array)", "");
  if (rows.empty()) return "";
  std::stable_sort(rows.begin(), rows.end(), [](const auto& a, const auto& b) { return a.first < b.first; });

  Table table({{"Offset"}, {"Size"}, {"Bytes", Table::kLeft}, {"Field", Table::kLeft}, {"Type", Table::kLeft}}, 2);
  for (size_t i = 0; i < std::min(limit, rows.size()); i++) table.add_row(std::move(rows[i].second));
  return table.text() +
         (rows.size() > limit ? fmt::format("  … and {} more\n\n", format_count(rows.size() - limit)) : "\n");
}

std::string block_remark(const trace::Type& type, const analysis::Layout& layout) {
  if (!layout.was_allocated) return "none had a block of its own";
  if (layout.is_walked) return "the block of a live one, as the allocator rounded it";
  std::string remark = fmt::format("what the allocator gave for a request of {}", exact_bytes(layout.requested_size));
  if (type.header_size > 0)
    remark += fmt::format(", of which {} are {}", exact_bytes(type.header_size),
                          type.header_fields.empty() ? "a header" : "private data");
  return remark;
}

}  // namespace

std::string layout_text(const trace::Reader& reader, const analysis::Layout& layout, size_t limit) {
  const trace::Type& type = reader.catalog().types[layout.type];
  std::string text = printable(fmt::format("{}: {} {}", type.name, type.language, type.kind));
  if (!type.file.empty()) text += fmt::format(" at {}:{}", printable(base_name(type.file)), type.line);
  text += fmt::format(", size {}, alignment {}, stride {}\n\n", type.size, type.alignment, type.stride);
  text += fields_text(type, layout, limit);

  Table sizes({{.align = Table::kLeft}, {}, {.align = Table::kLeft}}, 2);
  if (layout.was_allocated) sizes.add_row({"Reference", exact_bytes(kReferenceSize), "a pointer to one"});
  sizes.add_row({"Instance", exact_bytes(type.size),
                 layout.padding == 0 ? "no padding" : exact_bytes(layout.padding) + " of it padding"});
  sizes.add_row({"Block", layout.was_allocated ? exact_bytes(layout.block_size) : "-", block_remark(type, layout)});
  if (layout.snapshot) {
    sizes.add_row({"Retained", format_size(layout.retained_bytes / layout.live_count),
                   fmt::format("with all that only it keeps alive; the mean of {} {}",
                               counted(layout.live_count, "instance"), snapshot_text(reader, *layout.snapshot))});
  } else if (layout.was_allocated) {
    sizes.add_row({"Retained", "-", "none was alive in a snapshot; 'record --snapshot peak' takes one near the peak"});
  }
  text += sizes.text();
  if (type.retains_per_copy > 0)
    text += fmt::format("\nOne copy costs {}.\n", counted(type.retains_per_copy, "retain"));
  if (layout.retained.empty()) return text;
  return text + "\nTogether they keep alive:\n" + retained_text(analysis::Calls(reader.catalog()), layout.retained);
}

void write_type_keys(ResultWriter& out, const trace::Type& type, size_t limit) {
  JsonWriter& json = out.json;
  out.type_name("type", type.name);
  out.text("language", type.language);
  out.text("kind", type.kind);
  json.field("size", type.size).field("alignment", type.alignment).field("stride", type.stride);
  json.field("header_size", type.header_size).field("retains_per_copy", type.retains_per_copy);
  const std::vector<trace::Field> fields = all_fields(type);
  json.objects("fields", first_rows(fields, limit), [&](const trace::Field& field) {
    out.text("name", field.name);
    out.type_name("type", field.type);
    json.field("offset", static_cast<int64_t>(field.offset)).field("size", field.size);
    json.field("strength", analysis::strength_name(field.strength));
    out.text("declared_in", field.declared_in);
    out.extend(field);
  });
}

void write_layouts(JsonWriter& json, const trace::Reader& reader, std::span<const analysis::Layout> layouts,
                   size_t limit) {
  ResultWriter out(json.begin_object(), reader.catalog());
  const auto write_keys = [&](const analysis::Layout& layout) {
    write_type_keys(out, reader.catalog().types[layout.type], limit);
    json.field("padding", layout.padding)
        .field("reference_size", kReferenceSize)
        .field("allocated", layout.was_allocated);
    json.field("requested_size", layout.requested_size).field("block_size", layout.block_size);
    json.field("live_count", layout.live_count).field("retained_bytes", layout.retained_bytes);
  };
  write_trace_facts(json, reader);
  write_keys(layouts.front());
  json.objects("namesakes", layouts.subspan(1), write_keys);
  json.end_object().finish();
}

}  // namespace heapscope::output

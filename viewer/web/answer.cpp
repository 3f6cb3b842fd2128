#include "web/answer.h"

#include "analysis/events/allocations.h"
#include "analysis/timeline/sites.h"
#include "names/names.h"

namespace heapscope::web {
namespace {

std::string short_category(const std::string& name, uint64_t category) {
  if (category < analysis::kFunctionCategory) return names::short_type(name);
  return name.starts_with('(') && name.ends_with(')') ? name : names::short_function(name);
}

}  // namespace

std::string category_name(const analysis::Calls& calls, uint64_t category) {
  if (category == analysis::kMergedCategory) return "(lesser categories)";
  return page_text(group_name(calls, analysis::GroupBy::kCategory, category));
}

PageResults::PageResults(Answer& answer, const trace::Catalog& catalog)
    : ResultWriter(answer, catalog), answer_(answer) {}

void PageResults::text(std::string_view key, std::string_view content) { answer_.text(key, content); }
void PageResults::type_name(std::string_view key, std::string_view name) { answer_.type_name(key, name); }
void PageResults::stack_value(trace::StackId id) { json.value(answer_.stacks.add(id)); }

void PageResults::extend(const analysis::Link& link) {
  json.field("fromNode", link.from_node).field("toNode", link.to_node);
  json.field("fromClosure", catalog.types[link.from_type].role == trace::TypeRole::kClosure);
  json.field("named", !link.is_offset && !link.field.empty());
  text("capture", analysis::captured_name(catalog, link));
  const std::string source = names::short_type(link.from);
  text("label", analysis::join_to_source(source, link.field, link.is_from_frame));
  if ((link.flags & trace::kCapture) != 0) {
    text("closureField", analysis::join_fields(source, trace::before_capture(link.field, link.flags)));
  }
}

void PageResults::extend(const analysis::CycleGroup& cycle, const analysis::Advice& advice) {
  json.field("weakenIndex", advice.link);
  const analysis::Link& link = cycle.links[advice.link];
  if (const trace::Field* field = first_field(catalog, link); field != nullptr && !field->file.empty())
    return extend(*field);
  // A closure's captures are declared where the closure is.
  const trace::Type& type = catalog.types[link.exact_from_type];
  answer_.position("declared", type.file, type.line);
}

void PageResults::extend(const analysis::LostPart& part) {
  answer_.category(category_key(answer_.calls, part.type, part.stack));
}

void PageResults::extend(const analysis::Example& example) {
  json.key("example").begin_object().field("snapshot", example.snapshot).field("node", example.node).end_object();
}

void PageResults::extend(const trace::Field& field) { answer_.position("declared", field.file, field.line); }

void Answer::type_name(std::string_view name, std::string_view type) {
  write_name(key(name), type, names::short_type(type));
}

void Answer::amount(std::string_view name, const analysis::Amount& amount) {
  key(name).begin_object().field("count", amount.count).field("bytes", amount.bytes).end_object();
}

void Answer::position(std::string_view name, std::string_view file, uint32_t line) {
  key(name).begin_object().field("file", page_text(file)).field("line", line).end_object();
}

void Answer::category(uint64_t key) {
  this->key("category").begin_object();
  category_keys(key);
  end_object();
}

void Answer::category_keys(uint64_t key) {
  const bool is_type = key < analysis::kFunctionCategory;
  const bool is_unknown = calls.catalog().settings.has_no_events && !is_type && key != analysis::kMergedCategory;
  const std::string name = is_unknown ? analysis::kUnknownTypeName : category_name(calls, key);
  const std::string shortened = short_category(name, key);
  write_name(this->key("name"), name, uses_of_short_name_[shortened] > 1 ? name : shortened);
  field("kind", is_type ? "type" : is_unknown || key == analysis::kMergedCategory ? "other" : "function");
}

void Answer::tell_apart(uint64_t key) { ++uses_of_short_name_[short_category(category_name(calls, key), key)]; }

std::string Answer::close() {
  stacks.write(key("stacks"));
  end_object();
  return take();
}

}  // namespace heapscope::web

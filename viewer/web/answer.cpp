#include "web/answer.h"

#include "analysis/events/allocations.h"
#include "analysis/timeline/sites.h"
#include "names/names.h"
#include "support/text.h"

namespace heapscope::web {
namespace {

constexpr size_t kLongestText = 3000;
constexpr size_t kDeepestStack = 256;

void write_name(output::JsonWriter& json, std::string_view whole, std::string_view shortened) {
  json.begin_array().value(page_text(whole));
  if (shortened != whole) json.value(page_text(shortened));
  json.end_array();
}

}  // namespace

std::string page_text(std::string_view text) {
  return text.size() > kLongestText ? ellipsize(printable(text), kLongestText) : printable(text);
}

std::string category_name(const analysis::Calls& calls, uint64_t category) {
  if (category == analysis::kMergedCategory) return "(lesser categories)";
  return page_text(group_name(calls, analysis::GroupBy::kCategory, category));
}

uint32_t StackTable::add(trace::StackId stack) {
  const auto [known, is_new] = node_of_stack_.try_emplace(stack);
  if (!is_new) return known->second;
  const std::vector<trace::StackNode>& stacks = calls_.catalog().stacks;
  std::vector<trace::FrameId> frames;
  for (; stack != 0 && frames.size() < kDeepestStack; stack = stacks[stack].caller)
    frames.push_back(stacks[stack].frame);
  uint32_t at = stack == 0 ? 0 : node(0, stand_in("(outer calls of very deep stacks)"));
  if (frames.empty()) at = node(0, stand_in("(no stack)"));
  for (auto frame = frames.rbegin(); frame != frames.rend(); ++frame) {
    const std::span<const analysis::Call> inlined = calls_.of_frame(*frame);
    for (auto call = inlined.rbegin(); call != inlined.rend(); ++call) at = node(at, location_of(*call));
  }
  return known->second = at;
}

uint32_t StackTable::add_merged(trace::StackId stack, const analysis::Call* responsible) {
  const uint32_t gap = node(stack == 0 ? 0 : add(stack), stand_in("(merged calls)"));
  return responsible == nullptr || responsible == &calls_.responsible(stack) ? gap
                                                                             : node(gap, location_of(*responsible));
}

uint32_t StackTable::node(uint32_t caller, uint32_t location) {
  const auto [known, is_new] = node_index_.try_emplace(std::pair(caller, location), nodes_.size());
  if (is_new) nodes_.emplace_back(caller, location);
  return known->second;
}

uint32_t StackTable::location_of(const analysis::Call& call) {
  const auto [known, is_new] = location_index_.try_emplace(&call, locations_.size());
  if (!is_new) return known->second;
  const auto [function, is_new_function] = function_index_.try_emplace(call.function, functions_.size());
  if (is_new_function) functions_.push_back({call.function});
  const auto [file, is_new_file] = file_index_.try_emplace(call.location.file, files_.size());
  if (is_new_file) files_.push_back(call.location.file);
  const std::string_view role = call.is_wrapper || call.origin == analysis::CodeOwner::kRuntime ? "runtime"
                                : call.origin == analysis::CodeOwner::kInstalled                ? "installed"
                                                                                                : "program";
  locations_.push_back({function->second, file->second, call.location.line, role});
  return known->second;
}

uint32_t StackTable::stand_in(std::string_view name) {
  const auto [known, is_new] = stand_in_index_.try_emplace(name, locations_.size());
  if (!is_new) return known->second;
  const auto [file, is_new_file] = file_index_.try_emplace(0, files_.size());
  if (is_new_file) files_.push_back(0);
  locations_.push_back({static_cast<uint32_t>(functions_.size()), file->second, 0, "merged"});
  functions_.push_back({0, name});
  return known->second;
}

void StackTable::write(output::JsonWriter& json) const {
  const trace::Catalog& catalog = calls_.catalog();
  json.begin_object().key("functions").begin_array();
  for (const auto& [id, stand_in] : functions_) {
    const std::string name = stand_in.empty() ? calls_.function_name(id) : std::string(stand_in);
    const analysis::Call& call = calls_.first_call_of(id);
    write_name(json.begin_object().key("name"), name, call.location.function != 0 ? names::short_function(name) : name);
    json.field("module", page_text(catalog.modules[call.module].path)).end_object();
  }
  json.end_array().key("files").begin_array();
  for (const trace::StringId file : files_) json.value(page_text(catalog.text(file)));
  json.end_array().key("locations").begin_array();
  for (const auto& [function, file, line, role] : locations_) {
    json.begin_array().value(function).value(file).value(line).value(role).end_array();
  }
  json.end_array().key("nodes").begin_object().key("up").begin_array();
  for (size_t index = 0; index < nodes_.size(); ++index) json.value(index - nodes_[index].first);
  json.end_array().key("location").begin_array();
  for (const auto& [caller, location] : nodes_) json.value(location);
  json.end_array().end_object().end_object();
}

void Answer::type_name(std::string_view name, std::string_view type) {
  write_name(key(name), type, names::short_type(type));
}

void Answer::function_name(std::string_view name, std::string_view function) {
  write_name(
      key(name), function,
      function.starts_with('(') && function.ends_with(')') ? std::string(function) : names::short_function(function));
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
  if (key < analysis::kFunctionCategory) {
    type_name("name", category_name(calls, key));
  } else {
    function_name("name", category_name(calls, key));
  }
  field("kind", key < analysis::kFunctionCategory ? "type" : key == analysis::kMergedCategory ? "other" : "function");
}

void Answer::link_keys(const analysis::Link& link) {
  type_name("from", link.from);
  text("field", link.field);
  type_name("to", link.to);
  field("strength", analysis::strength_name(link.strength)).field("repeats", link.repeats);
  field("fromNode", link.from_node).field("toNode", link.to_node);
  field("capture", calls.catalog().types[link.from_type].role == trace::TypeRole::kClosure);
}

void Answer::links(std::string_view name, std::span<const analysis::Link> links) {
  objects(name, links, [&](const analysis::Link& link) { link_keys(link); });
}

std::string Answer::close() {
  stacks.write(key("stacks"));
  end_object();
  return take();
}

}  // namespace heapscope::web

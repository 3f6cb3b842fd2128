#include "web/stack_table.h"

#include "names/names.h"
#include "web/page_text.h"

namespace heapscope::web {
namespace {

using namespace std::string_view_literals;

constexpr size_t kDeepestStack = 256;

std::string_view role_of(const analysis::Call& call) {
  if (call.is_wrapper || call.origin == analysis::CodeOwner::kRuntime) return "runtime";
  return call.origin == analysis::CodeOwner::kInstalled ? "installed" : "program";
}

using Function = std::pair<analysis::FunctionId, std::string_view>;  // with a text, there is no such function

void write_function_keys(output::JsonWriter& json, const analysis::Calls& calls, const Function& function) {
  const auto& [id, stand_in] = function;
  const std::string name = stand_in.empty() ? calls.function_name(id) : std::string(stand_in);
  const analysis::Call& call = calls.first_call_of(id);
  write_name(json.key("name"), name, call.location.function != 0 ? names::short_function(name) : name);
  json.field("module", page_text(calls.catalog().modules[call.module].path));
  if (call.location.function == 0) json.field("unnamed", true);
}

}  // namespace

uint32_t StackTable::add(trace::StackId stack) {
  const auto [known, is_new] = node_of_stack_.try_emplace(stack);
  if (!is_new) return known->second;
  const std::vector<trace::StackNode>& stacks = calls_.catalog().stacks;
  std::vector<trace::FrameId> frames;
  trace::StackId rest = stack;
  for (; rest != 0 && frames.size() < kDeepestStack; rest = stacks[rest].caller) frames.push_back(stacks[rest].frame);
  uint32_t at = rest == 0 ? 0 : node(0, "(outer calls of very deep stacks)"sv);
  if (frames.empty()) at = node(0, "(no stack)"sv);
  for (auto frame = frames.rbegin(); frame != frames.rend(); ++frame) {
    const std::span<const analysis::Call> inlined = calls_.of_frame(*frame);
    for (auto call = inlined.rbegin(); call != inlined.rend(); ++call) at = node(at, &*call);
  }
  if (stack != 0) responsible_[at] = location_of(calls_.responsible(stack));
  return known->second = at;
}

uint32_t StackTable::add_merged(trace::StackId stack, const analysis::Call* responsible) {
  const uint32_t gap = node(stack == 0 ? 0 : add(stack), "(merged calls)"sv);
  return responsible == nullptr || responsible == &calls_.responsible(stack) ? gap : node(gap, responsible);
}

void StackTable::write(output::JsonWriter& json) const {
  Numbering<Function> functions;
  Numbering<trace::StringId> files;
  json.begin_object().list("locations", locations_.keys(), [&](const Location& location) {
    json.begin_array();
    if (const auto* stand_in = std::get_if<std::string_view>(&location)) {
      json.value(functions.add({0, *stand_in})).value(files.add(0)).value(0).value("merged");
    } else {
      const analysis::Call& call = *std::get<const analysis::Call*>(location);
      json.value(functions.add({call.function, ""})).value(files.add(call.location.file));
      json.value(call.location.line).value(role_of(call));
      if (const std::optional<int> rank = folding_rank(call)) json.value(*rank);
    }
    json.end_array();
  });
  json.objects("functions", functions.keys(),
               [&](const Function& function) { write_function_keys(json, calls_, function); });
  json.column("files", files.keys(), [&](trace::StringId file) { return page_text(calls_.catalog().text(file)); });

  json.key("nodes").begin_object().key("up").begin_array().value(0);
  for (uint32_t index = 1; index < nodes_.size(); ++index) json.value(index - nodes_.keys()[index].first);
  json.end_array().key("responsible").begin_array();
  for (uint32_t index = 0; index < nodes_.size(); ++index) {
    const auto found = responsible_.find(index);
    json.value(found == responsible_.end() ? -1 : int64_t{found->second});
  }
  json.end_array().column("location", nodes_.keys(), [](const auto& node) { return node.second; });
  json.end_object().end_object();
}

}  // namespace heapscope::web

#include "output/stacks.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>

#include <algorithm>
#include <climits>
#include <functional>

#include "names/names.h"
#include "names/type_names.h"
#include "support/text.h"
#include "support/units.h"

namespace heapscope::output {
namespace {

using analysis::Call;
using analysis::CodeOwner;

std::string function_text(const analysis::Calls& calls, const Call& call) {
  constexpr size_t kLongestName = 90;
  return ellipsize(printable(names::short_function(calls.function_name(call.function))), kLongestName);
}

// The source line, else the module unless the function's name says it already.
std::string place_text(const trace::Catalog& catalog, const Call& call) {
  const trace::Location& location = call.location;
  if (location.file == 0) return location.function ? printable(base_name(catalog.modules[call.module].path)) : "";
  const std::string file = printable(base_name(catalog.text(location.file)));
  return location.line ? fmt::format("{}:{}", file, location.line) : file;
}

// The call to name beside a caller, of those inside it, innermost first; or null. Interpreted code makes every call
// through the interpreter, which says nothing about what it calls.
const Call* informative_callee(const analysis::Calls& calls, const Call& caller, std::span<const Call* const> inside) {
  if (caller.is_interpreted) {
    const auto callee = std::find_if(inside.rbegin(), inside.rend(), [&](const Call* call) {
      return call->location.function != 0 && !call->is_wrapper &&
             (call->origin != CodeOwner::kRuntime ||
              (call->is_interpreted && !calls.catalog().text(call->location.file).starts_with('<')));
    });
    return callee != inside.rend() ? *callee : nullptr;
  }
  if (inside.empty() || inside.back()->is_wrapper) return nullptr;
  return inside.back()->location.function != 0 || inside.back()->origin != CodeOwner::kRuntime ? inside.back()
                                                                                               : nullptr;
}

std::string encode_frame(const trace::Catalog& catalog, trace::FrameId id) {
  const trace::Frame& frame = catalog.frames[id];
  JsonWriter json;
  const auto encode = [&](const trace::Location& location) {
    json.begin_object()
        .field("function",
               id == trace::kCutFrame ? "(stack cut short)" : names::without_abi_tags(catalog.text(location.function)))
        .field("file", catalog.text(location.file))
        .field("line", location.line)
        .field("module", catalog.modules[frame.module].path);
    if (location.function == 0) json.field("offset", frame.offset);
    json.end_object();
  };
  if (frame.locations.empty()) encode({});
  for (const trace::Location& location : frame.locations) encode(location);
  return json.take();
}

// The ways to name the calls of a stack, by preference: the callers that text shows, interpreted ones, any, and then
// each call by its address.
std::vector<std::string> call_names(const analysis::Calls& calls, trace::StackId stack) {
  const std::vector<const Call*> all = calls.of_stack(stack);
  const int highest = folding_rank(calls.responsible(stack)).value_or(0);
  std::vector<std::string> names;
  for (const Call* call : all) {
    if (folding_rank(*call).value_or(highest) >= highest) names.push_back(site_text(calls, *call));
  }
  for (const Call* call : all) {
    if (call->is_interpreted) names.push_back(site_text(calls, *call));
  }
  for (const Call* call : all) names.push_back(site_text(calls, *call));
  for (const Call* call : all) {
    names.push_back(fmt::format("{} at {}+{:#x}", function_text(calls, *call),
                                printable(base_name(calls.catalog().modules[call->module].path)),
                                calls.catalog().frames[call->frame].offset));
  }
  return names;
}

}  // namespace

std::string call_text(const analysis::Calls& calls, const Call& call) {
  const std::string place = place_text(calls.catalog(), call);
  return function_text(calls, call) + (place.empty() ? "" : "  " + place);
}

std::string site_text(const analysis::Calls& calls, trace::StackId stack) {
  return site_text(calls, calls.responsible(stack));
}

std::string origin_text(const analysis::Calls& calls, std::string_view lead, trace::StackId stack) {
  return stack != 0 ? std::string(lead) + site_text(calls, stack) : "";
}

std::string responsible_function_text(const analysis::Calls& calls, trace::StackId stack) {
  Call call = calls.responsible(stack);
  call.location.line = 0;
  return call_text(calls, call);
}

std::string site_text(const analysis::Calls& calls, const Call& call) {
  const std::string place = place_text(calls.catalog(), call);
  return function_text(calls, call) + (place.empty() ? "" : " (" + place + ")");
}

std::vector<std::string> stack_lines(const analysis::Calls& calls, trace::StackId stack, size_t limit) {
  const Call& responsible = calls.responsible(stack);
  std::vector<const Call*> all = calls.of_stack(stack);
  all.erase(all.begin(), std::find_if(all.rbegin(), all.rend(), std::mem_fn(&Call::is_declared_wrapper)).base());
  const int highest = folding_rank(responsible).value_or(INT_MAX);
  const auto is_shown = [&](const Call* call) { return folding_rank(*call).value_or(highest) >= highest; };
  const auto first = std::find_if(all.begin(), all.end(), is_shown);
  if (first == all.end()) return {call_text(calls, responsible)};

  std::vector<std::string> lines;
  for (auto at = first; at != all.end() && lines.size() < limit;) {
    const auto after = std::find_if(at, all.end(), [&](const Call* call) { return call != *at; });
    std::string line = call_text(calls, **at);
    if (after - at > 1) line += fmt::format("  ({} deep)", format_count(after - at));
    if (const Call* callee = at == first ? informative_callee(calls, **at, {all.begin(), at}) : nullptr)
      line += "  via " + function_text(calls, *callee);
    at = std::find_if(after, all.end(), is_shown);
    if (at != all.end() && lines.size() + 1 == limit) {
      line += "  …";
    } else if (at != all.end() && at != after) {
      line += fmt::format("  (+{} folded)", format_count(at - after));
    }
    lines.push_back(std::move(line));
  }
  return lines;
}

std::vector<std::string> distinguishing_calls(const analysis::Calls& calls,
                                              const std::vector<std::pair<std::string, trace::StackId>>& rows) {
  absl::flat_hash_map<std::string_view, std::vector<size_t>> by_text;
  for (size_t row = 0; row < rows.size(); ++row) by_text[rows[row].first].push_back(row);
  std::vector<std::string> distinguishing(rows.size());
  for (const auto& [text, alike] : by_text) {
    if (alike.size() == 1) continue;
    absl::flat_hash_map<std::string, std::pair<size_t, size_t>>
        uses;  // how many rows have a name, and the last of them
    std::vector<std::vector<std::string>> names;
    for (const size_t row : alike) {
      for (const std::string& name : names.emplace_back(call_names(calls, rows[row].second))) {
        auto& [count, last] = uses.try_emplace(name, 0, SIZE_MAX).first->second;
        count += std::exchange(last, row) != row;
      }
    }
    for (size_t index = 0; index < alike.size(); ++index) {
      const auto rarest =
          std::ranges::min_element(names[index], {}, [&](const std::string& name) { return uses[name].first; });
      if (rarest != names[index].end() && uses[*rarest].first < alike.size()) distinguishing[alike[index]] = *rarest;
    }
  }
  return distinguishing;
}

void StackJson::write(JsonWriter& json, trace::StackId stack) {
  frames_.resize(catalog_.frames.size());
  json.begin_array();
  for (; stack != 0; stack = catalog_.stacks[stack].caller) {
    const trace::FrameId frame = catalog_.stacks[stack].frame;
    if (frames_[frame].empty()) frames_[frame] = encode_frame(catalog_, frame);
    json.raw(frames_[frame]);
  }
  json.end_array();
}

}  // namespace heapscope::output

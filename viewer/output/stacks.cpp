#include "output/stacks.h"

#include <fmt/core.h>

#include <algorithm>
#include <climits>

#include "names/names.h"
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

std::string encode_frame(const trace::Catalog& catalog, trace::FrameId id) {
  const trace::Frame& frame = catalog.frames[id];
  JsonWriter json;
  const auto encode = [&](const trace::Location& location) {
    json.begin_object()
        .field("function", id == trace::kCutFrame ? "(stack cut short)" : catalog.text(location.function))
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
  const std::vector<const Call*> all = calls.of_stack(stack);
  const int highest = folding_rank(responsible).value_or(INT_MAX);
  const auto is_shown = [&](const Call* call) { return folding_rank(*call).value_or(highest) >= highest; };
  const auto first = std::find_if(all.begin(), all.end(), is_shown);
  if (first == all.end()) return {call_text(calls, responsible)};

  std::vector<std::string> lines;
  for (auto at = first; at != all.end() && lines.size() < limit;) {
    const auto after = std::find_if(at, all.end(), [&](const Call* call) { return call != *at; });
    std::string line = call_text(calls, **at);
    if (after - at > 1) line += fmt::format("  ({} deep)", format_count(after - at));
    if (at == first && at != all.begin() && !at[-1]->is_wrapper &&
        (at[-1]->location.function != 0 || at[-1]->origin != CodeOwner::kRuntime)) {
      line += "  via " + function_text(calls, *at[-1]);
    }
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

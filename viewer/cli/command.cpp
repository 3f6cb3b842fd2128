#include "cli/command.h"

#include <cstdio>

#include "support/error.h"
#include "support/units.h"

namespace heapscope::cli {
namespace {

template <typename Value>
std::optional<Value> parse_value(const Arguments& arguments, std::string_view name, Value (*parse)(std::string_view)) {
  if (!arguments.has(name)) return std::nullopt;
  try {
    return parse(arguments.text(name));
  } catch (const Error& error) {
    throw Error("{}: {}", name, error.what());
  }
}

}  // namespace

std::vector<std::string> Arguments::all(std::string_view name) const {
  std::vector<std::string> found;
  for (const auto& [option, value] : values) {
    if (option == name) found.push_back(value);
  }
  return found;
}

bool Arguments::has(std::string_view name) const { return !all(name).empty(); }

std::string Arguments::text(std::string_view name, std::string_view otherwise) const {
  return has(name) ? all(name).back() : std::string(otherwise);
}

std::optional<uint64_t> Arguments::count(std::string_view name) const { return parse_value(*this, name, parse_count); }
std::optional<uint64_t> Arguments::size(std::string_view name) const { return parse_value(*this, name, parse_size); }
std::optional<uint64_t> Arguments::duration(std::string_view name) const {
  return parse_value(*this, name, parse_duration);
}
std::optional<double> Arguments::percent(std::string_view name) const {
  return parse_value(*this, name, parse_percent);
}

void print(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stdout); }

}  // namespace heapscope::cli

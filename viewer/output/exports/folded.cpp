#include <algorithm>

#include "names/names.h"
#include "output/exports/profiles.h"
#include "support/text.h"

namespace heapscope::output {
namespace {

// A semicolon would end the frame, and a number after a space would be read as the line's value.
std::string folded_name(const analysis::Calls& calls, analysis::FunctionId function) {
  std::string name = printable(names::short_function(calls.function_name(function)));
  std::replace(name.begin(), name.end(), ';', ':');
  const size_t before_number = name.find_last_not_of("0123456789.");
  if (before_number != std::string::npos && name[before_number] == ' ') name[before_number] = '_';
  return name;
}

}  // namespace

void write_folded(OutputFile& file, const AllocationReport& report, FoldedValue value) {
  std::vector<std::string> names(report.calls.function_count());
  std::string line;
  for (const analysis::Group& group : report.answer.groups) {
    const analysis::Amount amount =
        report.query.lifespan == analysis::Lifespan::kAll ? group.allocated : group.persistent;
    std::vector<const analysis::Call*> stack = report.calls.of_stack(group.stack);
    if (stack.empty()) stack.push_back(&report.calls.responsible(0));
    line.clear();
    for (auto call = stack.rbegin(); call != stack.rend(); ++call) {
      std::string& name = names[(*call)->function];
      if (name.empty()) name = folded_name(report.calls, (*call)->function);
      line.append(name).push_back(';');
    }
    line.back() = ' ';
    file.write(line.append(std::to_string(value == FoldedValue::kBytes ? amount.bytes : amount.count)).append("\n"));
  }
}

}  // namespace heapscope::output

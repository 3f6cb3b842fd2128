#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "abi/python_objects.h"
#include "readers/common/reader.h"

namespace heapscope::readers::python {

namespace cpython = protocol::python;
using trace::kNoNode;
using trace::Strength;

inline constexpr std::string_view kLanguage = "Python";

// The CPython of a process, found by the symbols that it exports for its extensions.
struct Interpreter {
  trace::ModuleId module = 0;
  const cpython::Layout* layout = nullptr;  // null for a version or a build that is not supported
  const cpython::ObjectLayout* objects = nullptr;
  uint64_t runtime = 0;    // the address of _PyRuntime
  uint64_t metaclass = 0;  // and that of `type`

  // The first of its interpreter states, of which it has none once it has been finalized.
  uint64_t first_state(Heap& heap) const;
};

std::optional<Interpreter> find_interpreter(const StoppedProcess& process);

}  // namespace heapscope::readers::python

#include "runtimes/python/tests.h"

#include <algorithm>

#include "runtimes/common/hook_support.h"

namespace heapscope::preload::python {
namespace {

constexpr std::string_view kPytestVariable = "PYTEST_CURRENT_TEST";

Original<int(const char*, const char*, int)> next_setenv;
Original<int(const char*)> next_unsetenv;

// The GIL guards these.
char pytest_name[protocol::kMaxTextBytes];
std::atomic<size_t> pytest_name_size;
bool is_tearing_down;

void change_pytest_test(std::string_view name) {
  const std::string_view last(pytest_name, pytest_name_size);
  name = {name.data(), std::min(name.size(), sizeof pytest_name)};
  if (name == last) return;
  if (!last.empty()) emit(protocol::TestEdge{0}, last);
  pytest_name_size = std::ranges::copy(name, pytest_name).out - pytest_name;
  if (!name.empty()) emit(protocol::TestEdge{1}, name);
}

// The value is like "test_app.py::test_save[empty] (setup)".
int on_setenv(const char* name, const char* value, int overwrites) {
  if (name == kPytestVariable) {
    const std::string_view text = value;
    is_tearing_down = text.ends_with(" (teardown)");
    change_pytest_test({value, std::min(text.rfind(" ("), text.size())});
  }
  return next_setenv(name, value, overwrites);
}

// A test may clear the environment, and goes on all the same.
int on_unsetenv(const char* name) {
  if (name == kPytestVariable && is_tearing_down) change_pytest_test("");
  return next_unsetenv(name);
}

bool is_text(uintptr_t string, std::string_view text) {
  char buffer[32];
  return interpreter.text_of(string, buffer) == text;
}

std::string_view name_of_type(uintptr_t object) {
  return field<const char*>(field(object, abi::kObjectType), abi::kTypeName);
}

// A class statement puts it first into the class's dict.
uintptr_t module_name_of(uintptr_t type) {
  const uintptr_t keys = field(field(type, abi::kTypeDict), abi::kDictKeys);
  const auto head = field<abi::DictKeys>(keys, 0);
  if (head.kind == abi::DictKeys::kGeneral) return 0;
  const uintptr_t entries = keys + sizeof head + (size_t{1} << head.log2_index_bytes);
  for (int64_t index = 0; index < head.entries; ++index) {
    const uintptr_t entry = entries + index * 2 * sizeof(uintptr_t);
    if (is_text(field(entry, 0), "__module__")) return field(entry, sizeof(uintptr_t));
  }
  return 0;
}

}  // namespace

void hook_pytest(const Image& image) {
  replace_import(image, next_setenv.through("setenv", on_setenv));
  replace_import(image, next_unsetenv.through("unsetenv", on_unsetenv));
}

uint16_t test_method_offset(uintptr_t code, std::string_view function, std::string_view file) {
  if (function != "TestCase.run" || !file.ends_with("unittest/case.py")) return 0;
  const uintptr_t names = field(code, interpreter.layout.code.local_names);
  const size_t first_item = field(field(names, abi::kObjectType), abi::kTypeBasicSize);
  for (size_t index = 0; index < field(names, abi::kObjectSize); ++index) {
    const size_t offset = index * sizeof(uintptr_t);
    if (is_text(field(names, first_item + offset), "testMethod")) return interpreter.layout.frame.locals + offset;
  }
  return 0;
}

// The name is like "test_save (tests.test_app.StoreTest.test_save)".
void RunningUnittest::change(uintptr_t instance, uintptr_t method, RingWriter& ring) {
  instance_ = instance;
  if (name_size_ != 0) ring.write(protocol::TestEdge{0}, {name_, std::exchange(name_size_, 0)});
  const Interpreter::ReadingNames reading;
  if (instance == 0 || pytest_name_size != 0 || !reading || name_of_type(method) != "method") return;
  const uintptr_t function = field(method, abi::kMethodOfFunction);
  if (name_of_type(function) != "function") return;

  const auto add = [&](std::string_view text) {
    name_size_ = std::copy_n(text.data(), std::min(text.size(), sizeof name_ - name_size_), name_ + name_size_) - name_;
  };
  const auto add_string = [&](uintptr_t string) {
    name_size_ += interpreter.text_of(string, std::span(name_).subspan(name_size_)).size();
  };
  add_string(field(function, abi::kFunctionName));
  add(" (");
  add_string(module_name_of(field(instance, abi::kObjectType)));
  add(".");
  add(name_of_type(instance));
  add(".");
  add_string(field(function, abi::kFunctionName));
  add(")");
  ring.write(protocol::TestEdge{1}, {name_, name_size_});
}

}  // namespace heapscope::preload::python

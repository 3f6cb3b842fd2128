#pragma once

#include <cstdint>
#include <string_view>

#include "runtimes/python/interpreter.h"
#include "system/linker.h"
#include "transport/ring_writer.h"

// Announces the tests of pytest and unittest.
namespace heapscope::preload::python {

// pytest puts the name of the running test into the environment.
void hook_pytest(const Image& image);

// For unittest's TestCase.run, where its frames have the test's bound method. 0 for any other code.
uint16_t test_method_offset(uintptr_t code, std::string_view function, std::string_view file);

// unittest calls nothing native around a test, so a thread looks at its frames whenever it records a stack.
// All zeros is its initial state.
class RunningUnittest {
 public:
  // `frame` is one of TestCase.run, or 0. Each test has an instance of its own, and the suite holds them all at once.
  [[gnu::always_inline]] void notice(uintptr_t frame, uint16_t method_offset, RingWriter& ring) {
    const uintptr_t method = frame != 0 ? interpreter.reference(frame, method_offset) : 0;
    const uintptr_t instance = method != 0 ? interpreter.reference(frame, interpreter.layout.frame.locals) : 0;
    if (instance != instance_) [[unlikely]]
      change(instance, method, ring);
  }

 private:
  void change(uintptr_t instance, uintptr_t method, RingWriter& ring);

  uintptr_t instance_;
  size_t name_size_;  // 0 if no test is announced
  char name_[1024];
};

}  // namespace heapscope::preload::python

#include "allocation/table.h"
#include "hooks/child_environment.h"
#include "session/session.h"
#include "system/own_memory.h"
#include "transport/recorder_link.h"

// system and popen take no environment, and pass no hook on their way to exec.
namespace heapscope::preload {
namespace {

// Replaces `environ` with an environment that keeps children in the recording, while any thread needs that. Other
// threads may be reading it, so its memory is never unmapped. If a thread changes it, it stays the program's
// environment permanently.
class LentEnvironment {
 public:
  // Returns what `give_back` takes.
  char** borrow(const TracerLock& lock) {
    if (borrowers_ != 0 && !is_unchanged()) *this = {};
    if (borrowers_ == 0 && !put_in_place(lock)) return nullptr;
    ++borrowers_;
    return lent_;
  }

  void give_back(char** borrowed, const TracerLock& /*lock*/) {
    if (borrowed != lent_ || --borrowers_ != 0) return;
    if (is_unchanged()) {
      environ = programs_own_;
    } else {
      *this = {};
    }
  }

 private:
  bool put_in_place(const TracerLock& lock) {
    const ChildEnvironment environment(environ, true);
    const size_t size = environment.bytes_needed();
    if (size == 0) return false;
    if (size > room_size_) {
      lent_ = static_cast<char**>(map_own(page_end(2 * size), lock));
      room_size_ = lent_ != nullptr ? page_end(2 * size) : 0;
    }
    if (lent_ == nullptr) {
      recorder_link.give_up(protocol::Fault::kNoMemory);
      return false;
    }
    environment.build(lent_);
    fingerprint_ = fingerprint();
    programs_own_ = environ;
    __atomic_store_n(&environ, lent_, __ATOMIC_RELEASE);
    return true;
  }

  // setenv and unsetenv change the array in place where they can.
  uintptr_t fingerprint() const {
    uintptr_t hash = 0;
    for (char** entry = lent_; *entry != nullptr; ++entry) hash = hash * 31 + reinterpret_cast<uintptr_t>(*entry);
    return hash;
  }

  bool is_unchanged() const { return environ == lent_ && fingerprint() == fingerprint_; }

  char** lent_ = nullptr;
  char** programs_own_ = nullptr;
  size_t room_size_ = 0;
  size_t borrowers_ = 0;
  uintptr_t fingerprint_ = 0;
};

constinit LentEnvironment lent_environment;

template <typename Start>
auto with_traced_environ(Start start) {
  static_cast<void>(Hook());  // it starts the tracing, or reveals a fork
  if (!recorder_link.is_up() && !has_seccomp_filters) return start();
  char** const borrowed = lent_environment.borrow(TracerLock());
  const auto result = start();
  if (borrowed != nullptr) lent_environment.give_back(borrowed, TracerLock());
  return result;
}

}  // namespace

HEAPSCOPE_EXPORT int system(const char* command) {
  return with_traced_environ([&] { return next.system(command); });
}

HEAPSCOPE_EXPORT FILE* popen(const char* command, const char* mode) {
  return with_traced_environ([&] { return next.popen(command, mode); });
}

}  // namespace heapscope::preload

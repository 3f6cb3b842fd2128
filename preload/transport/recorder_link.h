#pragma once

#include <atomic>
#include <cstdint>

#include "protocol/handshake.h"
#include "protocol/shared_memory.h"
#include "system/tracer_lock.h"

namespace heapscope::preload {

// See stack/rule_hints.h. They fill the tree's page behind its header, and the recorder never looks at them.
struct RuleHints {
  std::atomic<uint32_t> count;
  std::atomic<uintptr_t> return_addresses[480];  // the latest
};
static_assert(sizeof(protocol::TreeHeader) + sizeof(RuleHints) <= protocol::kPageSize);

// This process's connection to the recorder. It keeps no descriptor open.
class RecorderLink {
 public:
  // Takes the recorder's address from the environment, or starts a recorder if that asks for one.
  bool find_recorder(const TracerLock& lock);
  void use_recorder(const char* connection);

  // Maps the shared memory, with its first rings. A forked child inherits none of it, and connects anew.
  bool connect(protocol::Hello hello, const TracerLock& lock);

  // Maps the rings from `first`, which is the next, to `end`. Returns the first one's header, or null.
  protocol::RingHeader* map_rings(uint32_t first, uint32_t end, const TracerLock& lock);

  // Unmaps what a finished recording left behind. No thread may be using it.
  void unmap_shared_memory(const TracerLock& lock);

  protocol::ProcessHeader& header() const { return *header_; }
  RuleHints& rule_hints() const { return *reinterpret_cast<RuleHints*>(tree_ + 1); }
  uint32_t process_id() const { return process_id_; }
  int pid() const { return pid_; }
  const protocol::Options& options() const { return options_; }
  char* connection_variable() { return variable_; }  // "NAME=value"; empty if there is no recorder

  bool is_up() const { return up_.load(std::memory_order_relaxed); }
  bool check_up();  // also notices a recorder that died or wants no more
  void give_up(protocol::Fault fault);
  void wake_recorder();

 private:
  protocol::Connection& connection();
  void shake_hands(const protocol::Hello& hello, long socket);
  void shake_hands_in_own_thread(const protocol::Hello& hello, const TracerLock& lock);
  bool map_shared_memory(int tree, int process);

  std::atomic<bool> up_ = false;
  char variable_[sizeof protocol::kConnectionVariable + sizeof(protocol::Connection) + 1] = {};
  protocol::TreeHeader* tree_ = nullptr;
  protocol::ProcessHeader* header_ = nullptr;
  uintptr_t last_shared_page_ = 0;
  protocol::OwnRegions::Range mapped_[16] = {};  // the tree's page, the header, and each doubling of the rings
  uint32_t mapped_count_ = 0;
  uint32_t process_id_ = 0;
  int pid_ = 0;
  protocol::Options options_ = {};
};

extern RecorderLink recorder_link;

}  // namespace heapscope::preload

#pragma once

#include <absl/container/flat_hash_map.h>

#include <chrono>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "protocol/handshake.h"
#include "protocol/shared_memory.h"
#include "support/descriptor.h"
#include "support/mapped_memory.h"

namespace heapscope::record {

// The address of a recorder, with its listening socket.
struct Entrance {
  static Entrance open();

  protocol::Connection connection;
  Descriptor socket;
};

// A process that has joined the recording.
struct Arrival {
  protocol::Hello hello;
  uint32_t serial;  // what its children's Hellos call it
  int parent_pid;
  std::string program;
  std::vector<std::string> arguments;
  MappedMemory memory;
};

struct Notice {
  int pid;
  std::optional<Arrival> arrival;  // without one, the process has ended
  std::optional<int> wait_status;  // if it was not reaped yet
  std::string failure;             // or it could not be admitted
};

// Admits processes and sees them end, on a thread of its own, so that no process waits for the recorder to get round
// to it. It also holds the page by which the processes wake the recorder and know that it lives; so the thread that
// makes it must last as long as the recording.
class Listener {
 public:
  Listener(Entrance entrance, const protocol::Options& options);
  ~Listener() { close(); }

  // Admits no more processes, and tells those that joined to run on untraced.
  void close();

  // A Notice will tell of its end, also if it has ended already.
  void watch(int pid);
  std::vector<int> watched() const;

  // In order: a process's end comes after its arrival.
  std::vector<Notice> take_notices();
  bool is_idle() const;  // nothing is watched, and no notice waits

  // Sleeps, unless the doorbell was rung since `rings` was read.
  uint32_t doorbell_rings() const { return tree().doorbell; }
  void sleep(uint32_t rings, std::chrono::nanoseconds longest);
  void ring_doorbell();

 private:
  enum class Source : uint32_t { kEntrance, kCaller, kProcess, kClosing };

  protocol::TreeHeader& tree() const { return *tree_page_.as<protocol::TreeHeader>(); }
  void listen();
  void poll_for(const Descriptor& descriptor, Source source, int key);
  void admit(const Descriptor& caller);
  Arrival welcome(const Descriptor& caller, const protocol::Hello& hello, int pid);
  void watch_locked(int pid);
  void notice_end(int pid);

  Entrance entrance_;
  protocol::Options options_;
  Descriptor tree_file_;
  MappedMemory tree_page_;
  Descriptor poller_, closing_;
  uint32_t next_serial_ = 1;

  mutable std::mutex mutex_;
  absl::flat_hash_map<int, Descriptor> watched_;
  std::vector<Notice> notices_;
  std::thread thread_;
};

}  // namespace heapscope::record

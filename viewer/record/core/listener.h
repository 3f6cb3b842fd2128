#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <chrono>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "protocol/handshake.h"
#include "protocol/shared_memory.h"
#include "record/recording/options.h"
#include "support/descriptor.h"
#include "support/mapped_memory.h"

namespace heapscope::record {

// The address of a recorder, with its listening socket.
struct Endpoint {
  static Endpoint open();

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
  bool is_left_out = false;  // it reports only its forks and execs
  bool keeps_arguments =
      false;  // else `arguments` has no secrets, and nothing else that the process says may bring any
};

struct Notice {
  int pid;
  std::optional<Arrival> arrival;  // without one, the process has ended
  std::optional<int> wait_status;  // if it was not reaped yet
  std::string failure;             // or it could not be admitted
  std::string program;             // with a failure
};

// Admits processes and sees them end, on a thread of its own, so that no process waits for a busy recorder. It also
// holds the page by which the processes wake the recorder and know that it lives; so the thread that makes it must last
// as long as the recording.
class Listener {
 public:
  Listener(Endpoint endpoint, const protocol::Options& for_library, const Options& options);
  ~Listener();  // tells the processes that there is no recorder any more

  // Admits no more processes.
  void close();

  // While the recorder is crowded, new processes wait to be admitted.
  void set_crowded(bool is_crowded) { is_crowded_ = is_crowded; }

  // Whether the user wants this program traced.
  bool is_chosen(const std::string& program, std::span<const std::string> arguments) const;

  // A Notice will report the process's end, even if it has ended already.
  void watch(int pid);
  std::vector<int> watched() const;

  // For an end that the process's parent has seen. From any thread.
  void report_end(int pid, std::optional<int> wait_status);

  // In order: a process's end comes after its arrival.
  std::vector<Notice> take_notices();
  bool is_idle() const;  // nothing is watched, and no notice waits

  // Sleeps, unless the doorbell was rung since `rings` was read.
  uint32_t doorbell_rings() const { return tree().doorbell; }
  void sleep(uint32_t rings, std::chrono::nanoseconds longest);
  void ring_doorbell();

 private:
  enum class Source : uint32_t { kEndpoint, kCaller, kProcess, kWaker };

  protocol::TreeHeader& tree() const { return *tree_page_.as<protocol::TreeHeader>(); }
  void listen();
  void poll_for(const Descriptor& descriptor, Source source, int key);
  void accept_caller(std::vector<Descriptor>& callers);
  void admit(const Descriptor& caller);
  Arrival welcome(const Descriptor& caller, const protocol::Hello& hello, int pid);
  void watch_locked(int pid);
  void notice_end(int pid);
  std::chrono::milliseconds poll_for_ends();

  Endpoint endpoint_;
  protocol::Options for_library_;
  Options options_;
  Descriptor tree_file_;
  MappedMemory tree_page_;
  Descriptor poller_, waker_;
  Descriptor reserve_;  // makes room to turn a caller away when there is no other descriptor
  std::atomic<bool> is_closing_ = false, is_crowded_ = false;
  uint32_t next_serial_ = 1;
  absl::flat_hash_set<uint32_t> left_out_;  // by serial

  mutable std::mutex mutex_;
  absl::flat_hash_map<int, Descriptor> watched_;
  absl::flat_hash_set<int> polled_;  // those of `watched_` that have no descriptor
  std::vector<Notice> notices_;
  std::thread thread_;
};

}  // namespace heapscope::record

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "support/descriptor.h"

// What /proc says about a process or a thread. One that is gone, or closed to us, gives nothing.
namespace heapscope::process {

Descriptor open_proc_file(int pid, const std::string& name);
std::string read_proc_file(int pid, const std::string& name);

struct TaskStatus {
  bool has_ended = false;
  int parent = 0;
  int wait_status = 0;       // once it has ended
  bool is_stopped = false;   // by a signal
  uint64_t start_ticks = 0;  // since the boot
  bool is_asleep = false;
  bool is_exiting = false;  // in the kernel, permanently
};
std::optional<TaskStatus> task_status(int tid);

// One line of its status file, such as "Uid", as text or as numbers.
std::string status_line(int tid, const std::string& key);
std::vector<int64_t> status_numbers(int tid, const std::string& key);

bool catches_signal(int tid, int signal);  // with a handler
bool has_pending_handler(int tid);         // a signal that it catches and does not block is waiting

bool has_ended(int tid);
bool is_running(int pid);       // whether any of its threads is
void require_process(int pid);  // throws Error unless a running process has this id

std::string task_name(int pid, int tid);
std::vector<int> threads_of(int pid);
std::vector<int> descriptors_of(int pid);
std::vector<int> children_of(int pid);
std::vector<std::string> arguments_of(int pid);
std::string executable_of(int pid);

struct ResidentSize {
  uint64_t bytes = 0;
  uint64_t anonymous_bytes = 0;  // without files and shared memory
};
ResidentSize resident_size_of(int pid);

// The process's memory and files are reached through a thread that still runs, which the first may not.
int running_thread_of(int pid);

}  // namespace heapscope::process

#pragma once

#include <functional>
#include <string>
#include <vector>

namespace heapscope::record {

// A command line without what may be a secret. It keeps the program, the names of options and the paths for which
// `is_file` holds; "..." stands for the rest. `program` is the path of the executable, or empty if that is unknown.
std::vector<std::string> public_arguments(std::vector<std::string> arguments, const std::string& program,
                                          const std::function<bool(const std::string&)>& is_file);

// Whether the process would find something at this path.
bool exists_for(int pid, const std::string& path);

// A program that sets its title also gives the start of it to its first thread as a name, which new threads inherit.
// This puts the program's name in its place, and leaves the names that other threads were given.
class PublicThreadNames {
 public:
  // `arguments` have no secrets, unless `keeps_all`.
  PublicThreadNames(int pid, const std::string& program, const std::vector<std::string>& arguments, bool keeps_all);

  std::string publish(std::string name, bool is_first_thread);

 private:
  int pid_;
  bool keeps_all_;
  std::vector<std::string> own_names_;  // what the kernel may call the process: its program, its link or its script
  std::string title_;
};

}  // namespace heapscope::record

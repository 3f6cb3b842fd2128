#pragma once

#include <string>
#include <string_view>

namespace heapscope::test {

std::string source_path(std::string_view relative);  // from the top of the repository

// Such as "lib/libheapscope.so". HEAPSCOPE_TESTED_BUILD can name another build, such as a sanitized one, for the
// program and the library.
std::string build_path(std::string_view relative);

std::string read_file(const std::string& path);
void write_file(const std::string& path, std::string_view contents);
bool file_exists(const std::string& path);

// A new, empty folder, removed with all that is in it.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  ~Scratch();

  const std::string& path() const { return path_; }
  std::string operator/(std::string_view name) const { return (path_ + '/').append(name); }

  std::string write(std::string_view name, std::string_view contents) const;  // returns the file's path

 private:
  std::string path_;
};

}  // namespace heapscope::test

#pragma once

#include <cstdio>
#include <string>
#include <string_view>
#include <vector>

namespace heapscope {

// A file that only its owner can read, and that takes the place of an older one only on `commit`.
// "-" is standard output; a pipe or device is written directly. Throws Error.
class OutputFile {
 public:
  // Refuses a path that is one of `inputs`, under whatever name.
  OutputFile(std::string path, const std::vector<std::string>& inputs);
  OutputFile(const OutputFile&) = delete;
  ~OutputFile();

  std::FILE* stream() const { return stream_; }  // `commit` reports failed writes
  void write(std::string_view bytes) { std::fwrite(bytes.data(), 1, bytes.size(), stream_); }
  void commit();

 private:
  std::string path_;
  std::string target_;     // path_ with its links followed
  std::string temporary_;  // empty if the stream is the destination itself
  std::FILE* stream_ = nullptr;
};

}  // namespace heapscope

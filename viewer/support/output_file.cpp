#include "support/output_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <utility>

#include "support/error.h"

namespace heapscope {

OutputFile::OutputFile(std::string path, const std::vector<std::string>& inputs) : path_(std::move(path)) {
  namespace fs = std::filesystem;
  std::error_code missing;
  if (path_.empty()) throw Error("the name of the output file is empty");
  for (const std::string& input : inputs) {
    if (fs::equivalent(path_, input, missing)) throw Error("{} is an input; choose another name for the output", path_);
  }
  const fs::file_status status = fs::status(path_, missing);
  if (path_ == "-" || path_ == "/dev/stdout") {
    stream_ = stdout;
  } else if (fs::exists(status) && !fs::is_regular_file(status)) {
    stream_ = std::fopen(path_.c_str(), "we");
  } else if (!fs::exists(status) || access(path_.c_str(), W_OK) == 0) {
    target_ = fs::exists(status) ? fs::canonical(path_).string() : path_;
    temporary_ = fs::path(target_).replace_filename(".heapscope-XXXXXX");
    const int descriptor = mkostemp(temporary_.data(), O_CLOEXEC);
    if (descriptor >= 0) stream_ = fdopen(descriptor, "w");
  }
  if (!stream_) throw Error("cannot write {}: {}", path_, errno_text());
}

OutputFile::~OutputFile() {
  if (stream_ != stdout) std::fclose(stream_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void OutputFile::commit() {
  if (std::fflush(stream_) != 0 || std::ferror(stream_) ||
      (!temporary_.empty() && std::rename(temporary_.c_str(), target_.c_str()) != 0)) {
    throw Error("cannot write {}: {}", path_, errno_text());
  }
  temporary_.clear();
}

}  // namespace heapscope

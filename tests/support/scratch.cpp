#include "support/scratch.h"

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "support/error.h"

namespace heapscope::test {

std::string source_path(std::string_view relative) { return std::string(HEAPSCOPE_SOURCE_DIR "/").append(relative); }

std::string build_path(std::string_view relative) {
  const char* other =
      relative.starts_with("bin") || relative.starts_with("lib") ? std::getenv("HEAPSCOPE_TESTED_BUILD") : nullptr;
  return std::string(other != nullptr ? other : HEAPSCOPE_BUILD_DIR).append("/").append(relative);
}

std::string read_file(const std::string& path) {
  const std::ifstream in(path, std::ios::binary);
  if (!in) throw Error("cannot read {}: {}", path, errno_text());
  std::ostringstream contents;
  contents << in.rdbuf();
  return contents.str();
}

void write_file(const std::string& path, std::string_view contents) {
  std::ofstream out(path, std::ios::binary);
  if (!(out << contents).flush()) throw Error("cannot write {}: {}", path, errno_text());
}

bool file_exists(const std::string& path) { return std::filesystem::exists(path); }

Scratch::Scratch() : path_(std::filesystem::temp_directory_path() / "heapscope-test-XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) throw Error("cannot create {}: {}", path_, errno_text());
}

Scratch::~Scratch() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string Scratch::write(std::string_view name, std::string_view contents) const {
  write_file(*this / name, contents);
  return *this / name;
}

}  // namespace heapscope::test

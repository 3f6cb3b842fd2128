#include "symbols/swift_demangler.h"

#include <absl/strings/str_split.h>
#include <dlfcn.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

namespace heapscope::symbols {
namespace {

namespace fs = std::filesystem;

// Recording another user's process must not run that user's code.
bool is_trusted(fs::path path) {
  for (struct stat status = {}; stat(path.c_str(), &status) == 0; path = path.parent_path()) {
    if (status.st_uid != 0 && status.st_uid != geteuid()) return false;
    if ((status.st_mode & (S_IWOTH | S_ISVTX)) == S_IWOTH) return false;
    if (path == path.root_path()) return true;
  }
  return false;
}

template <typename Function>
Function load_function(const fs::path& library, const char* name) {
  std::error_code missing;
  const fs::path path = fs::canonical(library, missing);
  void* handle = !missing && is_trusted(path) ? dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL) : nullptr;
  return handle != nullptr ? reinterpret_cast<Function>(dlsym(handle, name)) : nullptr;
}

class SwiftToolchain {
 public:
  void offer(const fs::path& runtime) {
    const std::lock_guard lock(mutex_);
    if (runtime == last_offered_ || is_loaded()) return;
    last_offered_ = runtime;
    untried_.push_back(runtime);
  }

  bool load() {
    const std::lock_guard lock(mutex_);
    if (!std::exchange(has_searched_path_, true)) add_runtimes_on_path();
    for (const fs::path& runtime : untried_) {
      if (is_loaded()) break;
      const fs::path library = runtime.parent_path() / "../../libswiftDemangle.so";
      simplified_ = load_function<Namer>(library, "swift_demangle_getSimplifiedDemangledName");
      complete_ = load_function<Namer>(library, "swift_demangle_getDemangledName");
      module_name_ = load_function<Namer>(library, "swift_demangle_getModuleName");
      // Where only the runtime is installed, its longer names have to do.
      if (simplified_ == nullptr) full_ = load_function<FullNamer>(runtime, "swift_demangle");
    }
    untried_.clear();
    return is_loaded();
  }

  // These need a `load` that succeeded.
  std::string name_of(const std::string& symbol) const {
    return simplified_ != nullptr ? ask(simplified_, symbol) : signature_of(symbol);
  }
  std::string signature_of(const std::string& symbol) const {
    if (full_ == nullptr) return complete_ != nullptr ? ask(complete_, symbol) : "";
    const std::unique_ptr<char, decltype(&std::free)> name(full_(symbol.c_str(), symbol.size(), nullptr, nullptr, 0),
                                                           std::free);
    return name ? name.get() : "";
  }
  std::string omitted_module_of(const std::string& symbol) const {
    return module_name_ != nullptr ? ask(module_name_, symbol) : "";
  }

 private:
  using Namer = size_t (*)(const char* symbol, char* name, size_t room);
  using FullNamer = char* (*)(const char* symbol, size_t length, char* name, size_t* room, uint32_t flags);

  static std::string ask(Namer namer, const std::string& symbol) {
    char name[4096] = {};
    return namer(symbol.c_str(), name, sizeof name - 1) != 0 ? name : "";
  }

  bool is_loaded() const { return simplified_ != nullptr || full_ != nullptr; }

  void add_runtimes_on_path() {
    const char* folders = std::getenv("PATH");
    for (const auto folder : absl::StrSplit(folders != nullptr ? folders : "", ':')) {
      std::error_code missing;
      const fs::path compiler = fs::canonical(std::string(folder) + "/swiftc", missing);
      if (!missing) untried_.push_back(compiler.parent_path() / "../lib/swift/linux/libswiftCore.so");
    }
  }

  std::mutex mutex_;
  std::vector<fs::path> untried_;
  fs::path last_offered_;
  bool has_searched_path_ = false;
  Namer simplified_ = nullptr;
  Namer complete_ = nullptr;
  Namer module_name_ = nullptr;
  FullNamer full_ = nullptr;
};

SwiftToolchain swift_toolchain;

}  // namespace

void offer_swift_runtime(const std::string& module_path) {
  if (module_path.ends_with("/libswiftCore.so")) swift_toolchain.offer(module_path);
}

bool can_demangle_swift() { return swift_toolchain.load(); }

std::string swift_signature(std::string_view symbol) {
  if (!symbol.starts_with("$s") || !swift_toolchain.load()) return "";
  return swift_toolchain.signature_of(std::string(symbol.substr(0, symbol.find('.'))));
}

uint64_t await_in(const Symbol& function) {
  constexpr uint64_t kPrologueSize = 12;
  std::string_view name = function.name;
  if (!name.ends_with('_') || function.size <= kPrologueSize) return function.address;
  name = name.substr(0, name.find_last_not_of("0123456789_") + 1);
  return function.address + (name.ends_with("TQ") || name.ends_with("TY") ? kPrologueSize : 0);
}

std::optional<std::string> demangle_swift(std::string_view symbol) {
  constexpr std::string_view kTopLevelCode = "async_Main";
  if (symbol.starts_with(kTopLevelCode) && symbol.ends_with('_')) return std::string(kTopLevelCode);
  if ((!symbol.starts_with("$s") && !symbol.starts_with("$S")) || !swift_toolchain.load()) return std::nullopt;
  const std::string mangled(symbol.substr(0, symbol.find('.')));
  std::string name = swift_toolchain.name_of(mangled);
  if (name.empty()) return std::nullopt;
  // An async function is split at each await, as in "(2) await resume partial function for run()".
  constexpr std::string_view kPart = " resume partial function for ";
  if (const size_t at = name.find(kPart); at != std::string::npos && name.starts_with('('))
    name.erase(0, at + kPart.size());
  for (const std::string_view clone : {"merged ", "specialized "}) {
    if (name.starts_with(clone)) name.erase(0, clone.size());
  }
  if (name.ends_with(" in ")) name += "top-level code";
  // The standard library's generic code is compiled into the program, where only its name tells whose it is.
  const size_t start = name.starts_with("static ") ? name.find(' ') + 1 : 0;
  const bool is_one_name = name.find(' ', start) >= name.find_first_of("(<", start);
  if (is_one_name && swift_toolchain.omitted_module_of(mangled) == "Swift") name.insert(start, "Swift.");
  return name;
}

}  // namespace heapscope::symbols

#include "names/known_code.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <initializer_list>
#include <vector>

#include "names/brackets.h"
#include "support/text.h"

namespace heapscope::names {
namespace {

using Words = std::vector<std::string_view>;

struct KnownLibrary {
  Library library;
  Words files;    // how the names of its modules begin
  Words folders;  // parts of the paths of its modules and sources
  Words names;    // how the names of its types and functions begin
};

const std::vector<KnownLibrary>& known_libraries() {
  static const std::vector<KnownLibrary> libraries = {
      {Library::kC,
       {"libc.so", "libm.so", "libmvec.so", "ld-linux", "ld.so", "libpthread", "libdl.so", "librt.so", "libutil.so",
        "libanl.so", "libresolv.so", "libnss_files.so", "libnss_dns.so", "libnss_compat.so", "linux-vdso", "libgcc_s"},
       {"/gconv/"},
       {"__libc_", "__cxa_"}},
      {Library::kCpp, {"libstdc++", "libc++"}, {"/include/c++/"}, {"std::", "__gnu_cxx::"}},
      {Library::kRust,
       {"libstd-"},
       {"/library/alloc/src/", "/library/core/src/", "/library/std/src/"},
       {"std::", "alloc::", "core::"}},
      {Library::kRustSupport, {}, {}, {"hashbrown::", "__rust_", "__rdl_", "__rustc::"}},
      {Library::kSwift,
       {"libswift", "libFoundation", "libdispatch.so", "libBlocksRuntime"},
       {"/stdlib/public/"},
       {"Swift.", "static Swift.", "swift_", "__swift_"}},
      {Library::kObjc, {"libobjc", "libobjfw", "libgnustep-base"}, {}, {}},
      {Library::kGlib, {"libglib-2", "libgobject-2"}, {}, {}},
      {Library::kNode, {}, {"node:"}, {}},
      {Library::kJava, {}, {}, {"java.", "jdk.", "sun."}},
      {Library::kPython, {"python3.", "libpython3."}, {"/lib-dynload/", "<frozen "}, {}},
      {Library::kAllocator, {"libjemalloc", "libmimalloc", "libtcmalloc"}, {}, {}},
      {Library::kHeapscope, {"libheapscope"}, {}, {"heapscope_"}},
  };
  return libraries;
}

bool any_library(const auto& holds) { return std::any_of(known_libraries().begin(), known_libraries().end(), holds); }

bool starts_with_any(std::string_view text, const Words& words) {
  return std::any_of(words.begin(), words.end(), [&](std::string_view word) { return text.starts_with(word); });
}

bool is_any(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::find(words.begin(), words.end(), text) != words.end();
}

bool is_in_folders(const KnownLibrary& known, std::string_view path) {
  return std::any_of(known.folders.begin(), known.folders.end(),
                     [&](std::string_view folder) { return path.find(folder) != path.npos; });
}

// Before 2.34, glibc's files have its version in their names: libc-2.28.so is libc.so.
bool is_versioned_file_of(const KnownLibrary& known, std::string_view name) {
  const size_t version = name.rfind("-2.");
  return known.library == Library::kC && version != name.npos &&
         starts_with_any(std::string(name.substr(0, version)) + ".so", known.files);
}

bool has_module(const KnownLibrary& known, std::string_view path) {
  return starts_with_any(base_name(path), known.files) || is_versioned_file_of(known, base_name(path)) ||
         is_in_folders(known, path);
}

// `core` and `alloc` are also common namespaces of C++ programs. In Rust's, every name lies in a lower-case module.
bool may_be_in_rust_module(std::string_view name, std::string_view source_path) {
  if (!source_path.empty()) return source_path.ends_with(".rs");
  const std::vector<std::string_view> scopes = split_scopes(name);
  return scopes.size() > 2 && !scopes[1].empty() && !absl::ascii_isupper(scopes[1].front());
}

// Where "/lib/python3.12/" starts in a path.
size_t find_python_folder(std::string_view path) {
  return std::min(path.find("/lib/python3."), path.find("/lib64/python3."));
}

bool is_python_package(std::string_view path) { return contains_any(path, {"/site-packages/", "/dist-packages/"}); }

bool is_installed(std::string_view path) {
  static const Words folders = {"/usr/lib", "/usr/bin/", "/usr/sbin/", "/usr/include/",
                                "/lib/",    "/lib64/",   "/bin/",      "/sbin/"};
  return starts_with_any(path, folders) || is_python_package(path);
}

}  // namespace

bool is_file_of(Library library, std::string_view module_path) {
  return any_library(
      [&](const KnownLibrary& known) { return known.library == library && has_module(known, module_path); });
}

bool is_name_of(Library library, std::string_view qualified_name) {
  // Whoever wrote it, a global allocator only serves the standard library.
  if (library == Library::kRustSupport && contains_any(qualified_name, {"::GlobalAlloc>::"})) return true;
  return any_library([&](const KnownLibrary& known) {
    return known.library == library && starts_with_any(qualified_name, known.names);
  });
}

bool is_installed_library(std::string_view path) { return is_installed(path) && path.find(".so") != path.npos; }

CodeOwner owner_of_module(std::string_view path) {
  if (any_library([&](const KnownLibrary& known) { return has_module(known, path); })) return CodeOwner::kRuntime;
  return is_installed(path) || path.empty() ? CodeOwner::kInstalled : CodeOwner::kProgram;
}

CodeOwner owner_of_source(std::string_view path) {
  if (path.starts_with("/rustc/") || (find_python_folder(path) != path.npos && !is_python_package(path)) ||
      any_library([&](const KnownLibrary& known) { return is_in_folders(known, path); })) {
    return CodeOwner::kRuntime;
  }
  return is_installed(path) || contains_any(path, {"cargo/registry/"}) ? CodeOwner::kInstalled : CodeOwner::kProgram;
}

std::vector<std::string> folders_installed_with(std::string_view path) {
  const size_t end = find_python_folder(path);
  if (end == path.npos) return {};
  const std::string prefix(path.substr(0, end));
  return {prefix + "/lib/", prefix + "/lib64/", prefix + "/bin/"};
}

bool is_compiled_from_string(std::string_view source_path) {
  return source_path.starts_with('<') && !contains_any(source_path, {"<frozen ", "python-input-"});
}

CodeOwner owner_of_function(std::string_view short_name, std::string_view source_path) {
  const auto names_it = [&](const KnownLibrary& known) {
    return starts_with_any(short_name, known.names) &&
           (known.library != Library::kRust || may_be_in_rust_module(short_name, source_path));
  };
  const bool runtime = is_any(short_name, {"_start", "_dl_start_user"}) || any_library(names_it) ||
                       contains_any(short_name, {" of Swift.", " of static Swift."});
  return runtime ? CodeOwner::kRuntime : CodeOwner::kProgram;
}

}  // namespace heapscope::names

#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// Is this the user's code? Every answer comes from one rule about paths and one table of known libraries.
namespace heapscope::names {

// Whose code something is. "Hide system libraries" hides all but kProgram.
enum class CodeOwner : uint8_t {
  kRuntime,    // the C library, the loader, a language's runtime or standard library, inlined or not
  kInstalled,  // any other program or library of the system
  kProgram,
};

enum class Library : uint8_t {
  kC,
  kCpp,
  kRust,
  kRustSupport,
  kSwift,
  kObjc,
  kGlib,
  kNode,
  kJava,
  kPython,
  kAllocator,
  kHeapscope
};

bool is_file_of(Library library, std::string_view module_path);
bool is_name_of(Library library, std::string_view qualified_name);  // of a type or a function

// A shared library in one of the system's folders. It may well be the user's, from a package of their own.
bool is_installed_library(std::string_view path);

// What a path or a name says about whose code it is. A call has the lowest of its three owners.
CodeOwner owner_of_module(std::string_view path);
CodeOwner owner_of_source(std::string_view path);
CodeOwner owner_of_function(std::string_view short_name, std::string_view source_path = {});

// An environment of Python has more than packages: conda's libraries lie beside the interpreter's, and the scripts
// of packages in its bin. This gives such folders for a file of a standard library or of a package, else none.
std::vector<std::string> folders_installed_with(std::string_view path);

// Whether interpreted code was compiled from a string, like "<string>", and not typed at a prompt.
bool is_compiled_from_string(std::string_view source_path);

}  // namespace heapscope::names

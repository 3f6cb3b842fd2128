#include <algorithm>
#include <cstdio>
#include <cstring>
#include <string_view>

#include "runtimes/common/hook_support.h"
#include "runtimes/test_runners/hooks.h"
#include "session/session.h"
#include "system/library_symbols.h"

// XCTest and Swift Testing print a line before and after each test, on the thread that runs it. Editors and CI servers
// parse those lines, so they change less than the frameworks' layouts do.
namespace heapscope::preload::test_runners {
namespace {

// The text before the first `end`; all of it if there is none.
std::string_view text_before(std::string_view text, std::string_view end) {
  return {text.data(), std::min(text.find(end), text.size())};
}

// "Test Case 'Reader.testSkims' started at ...", and later "... passed (0.1 seconds)".
[[gnu::noinline]] void read_xctest_line(std::string_view line) {
  constexpr std::string_view kStart = "Test Case '";
  if (!line.starts_with(kStart)) return;
  line.remove_prefix(kStart.size());
  const std::string_view name = text_before(line, "' ");
  line.remove_prefix(name.size());
  const bool begins = line.starts_with("' started");
  if (begins || line.ends_with(" seconds)")) emit(protocol::TestEdge{begins}, name);
}

std::string_view constant_data;  // the executable's

// The macro of a test passes the name of its function and then its display name, so the linker lays them side by side.
std::string_view function_before(std::string_view display_name) {
  const char *begin = constant_data.data(), *end = begin + constant_data.size();
  for (const char* at = begin; !constant_data.empty(); ++at) {
    at = static_cast<const char*>(memmem(at, end - at, display_name.data(), display_name.size()));
    if (at == nullptr || at + display_name.size() == end) break;
    if (at == begin || at[-1] != '\0' || at[display_name.size()] != '\0') continue;
    std::string_view before(begin, at - begin);
    before = {begin, before.find_last_not_of('\0') + 1};
    before.remove_prefix(before.rfind('\0') + 1);
    return before.ends_with(')') && before.find(' ') == before.npos ? before : "";
  }
  return "";
}

void announce_display_name(std::string_view name) {
  const std::string_view function = function_before(name);
  char lines[1024];
  if (name.size() + function.size() >= sizeof lines) return emit(protocol::TestEdge{true}, name);
  char* end = std::copy(name.begin(), name.end(), lines);
  *end++ = '\n';
  emit(protocol::TestEdge{true}, std::string_view(lines, std::copy(function.begin(), function.end(), end)));
}

// After a symbol, `Test skims() started.`, and later `Test skims() with 2 test cases passed after 0.1 seconds.`
// A name of the author's choice stands in quotes. Other lines quote the program's data, and are passed over.
[[gnu::noinline]] void read_swift_testing_line(std::string_view line) {
  constexpr std::string_view kStart = " Test ";
  constexpr size_t kLongestSymbol = 32;  // with the codes for its colour
  line = text_before(line, "\n");
  const size_t start = line.find(kStart);
  if (start > kLongestSymbol || line.find(" recorded a") != line.npos) return;
  line.remove_prefix(start + kStart.size());
  const bool is_quoted = line.starts_with('"');
  std::string_view name = is_quoted ? std::string_view(line.data(), line.rfind('"') + 1) : text_before(line, " ");
  line.remove_prefix(name.size());
  if (is_quoted ? name.size() < 3 : !name.ends_with(')')) return;
  if (is_quoted) name = {name.data() + 1, name.size() - 2};
  const bool begins = line.ends_with(" started.");
  if (begins && is_quoted) return announce_display_name(name);
  if (begins || line.find(" after ") != line.npos) emit(protocol::TestEdge{begins}, name);
}

size_t on_swift_print(const void* text, size_t size, size_t count, FILE* stream) {
  read_xctest_line({static_cast<const char*>(text), size * count});
  return fwrite(text, size, count, stream);
}

int on_swift_testing_print(const char* text, FILE* stream) {
  read_swift_testing_line(text);
  return fputs(text, stream);
}

bool has_xctest() {
  for (const link_map* map = Image::first(); map != nullptr; map = map->l_next) {
    if (std::string_view(map->l_name).ends_with("/libXCTest.so")) return true;
  }
  return false;
}

}  // namespace

void hook_swift_runners(const Image& image) {
  if (image.file_name() == "libTesting.so") {
    const Image executable(Image::first());
    const AddressRange data = LibrarySymbols(executable, true).section(".rodata");
    if (executable.range().holds(data.begin)) constant_data = {reinterpret_cast<const char*>(data.begin), data.size};
    replace_import(image, {"fputs", reinterpret_cast<const void*>(on_swift_testing_print)});
  }
  if (image.file_name() == "libswiftCore.so" && has_xctest())
    replace_import(image, {"fwrite", reinterpret_cast<const void*>(on_swift_print)});
}

}  // namespace heapscope::preload::test_runners

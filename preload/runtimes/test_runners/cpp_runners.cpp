#include <algorithm>
#include <cstring>
#include <string_view>

#include "runtimes/common/hook_support.h"
#include "runtimes/test_runners/hooks.h"
#include "system/entry_patch.h"
#include "system/library_symbols.h"

namespace heapscope::preload::test_runners {
namespace {

enum class StringLayout : uint8_t { kUnknown, kLibstdcxx, kLibcxx };

// The std::string at this index, in an object that starts with strings.
std::string_view leading_string(StringLayout layout, const void* object, size_t index) {
  if (layout == StringLayout::kLibstdcxx) {  // {text, size, two words for a short text}
    const uintptr_t* words = static_cast<const uintptr_t*>(object) + 4 * index;
    return {reinterpret_cast<const char*>(words[0]), words[1]};
  }
  // {odd capacity, size, text}, or a byte with twice the size and then the text.
  const uintptr_t* words = static_cast<const uintptr_t*>(object) + 3 * index;
  if (words[0] % 2 != 0) return {reinterpret_cast<const char*>(words[2]), words[1]};
  return {reinterpret_cast<const char*>(words) + 1, (words[0] & 0xff) / 2};
}

// Both frameworks ask whether they write to a terminal, and refer to std::cout. Few other programs do both, and only
// those have their symbol table searched.
StringLayout layout_in_possible_runner(const Image& image) {
  // An executable usually defines its own copy of a library's variable. Its other exports may be very many.
  const auto refers_to = [&](const char* name) {
    return image.symbol(name) != nullptr || std::ranges::any_of(image.symbols(), [&](const ElfW(Sym) & symbol) {
             return symbol.st_shndx == SHN_UNDEF && std::strcmp(image.name_of(symbol), name) == 0;
           });
  };
  if (!refers_to("isatty")) return StringLayout::kUnknown;
  const bool has_llvm_stream = refers_to("_ZNSt3__14coutE");
  if (has_llvm_stream == refers_to("_ZSt4cout")) return StringLayout::kUnknown;
  if (has_llvm_stream) return StringLayout::kLibcxx;
  // libstdc++ also has an older string, of another size.
  const bool has_current_string = std::ranges::any_of(image.symbols(), [&](const ElfW(Sym) & symbol) {
    return std::string_view(image.name_of(symbol)).starts_with("_ZNSt7__cxx1112basic_string");
  });
  return has_current_string ? StringLayout::kLibstdcxx : StringLayout::kUnknown;
}

// GoogleTest tells its listeners of each test through the virtual functions of one repeater.
constexpr char kRepeaterTable[] = "_ZTVN7testing8internal17TestEventRepeaterE";
HookedImage google_test_image;
StringLayout google_test_layout;
Original<void(void*, const void*)> google_test_starts, google_test_ends;

// A TestInfo starts with the names of its suite and of itself.
[[gnu::noinline]] void announce_google_test(const void* info, bool begins) {
  char name[1024];
  size_t size = 0;
  for (const std::string_view part : {leading_string(google_test_layout, info, 0), std::string_view("."),
                                      leading_string(google_test_layout, info, 1)}) {
    size = std::copy_n(part.data(), std::min(part.size(), sizeof name - size), name + size) - name;
  }
  emit(protocol::TestEdge{begins}, std::string_view(name, size));
}

void on_google_test_start(void* repeater, const void* info) {
  announce_google_test(info, true);
  google_test_starts(repeater, info);
}

void on_google_test_end(void* repeater, const void* info) {
  announce_google_test(info, false);
  google_test_ends(repeater, info);
}

// A compiler may inline the function at a call, but first compares the table's entry with it.
void hook_google_test(const Image& image, const LibrarySymbols& symbols, StringLayout layout) {
  const AddressRange table = symbols.find(kRepeaterTable);
  if (table.size == 0 || !google_test_image.take(image)) return;
  google_test_layout = layout;
  const std::span entries(reinterpret_cast<uintptr_t*>(table.begin), table.size / sizeof(uintptr_t));
  for (const Redirection& each :
       {google_test_starts.through("_ZN7testing8internal17TestEventRepeater11OnTestStartERKNS_8TestInfoE",
                                   on_google_test_start),
        google_test_ends.through("_ZN7testing8internal17TestEventRepeater9OnTestEndERKNS_8TestInfoE",
                                 on_google_test_end)}) {
    const auto entry = std::find(entries.begin(), entries.end(), symbols.find(each.name).begin);
    if (entry == entries.end() || *entry == 0) return;
    *each.original = reinterpret_cast<void*>(*entry);
    image.overwrite(&*entry, &each.hook, sizeof each.hook);
  }
}

// RunContext::runTest takes a TestCase in version 2, which starts with the name. In version 3 it takes a handle, which
// starts with a pointer to such an object.
constexpr char kCatch2RunTest[] = "_ZN5Catch10RunContext7runTestERKNS_8TestCaseE";
constexpr char kCatch3RunTest[] = "_ZN5Catch10RunContext7runTestERKNS_14TestCaseHandleE";
HookedImage catch_image;
StringLayout catch_layout;
bool catch_has_handles;
Original<void*(void*, void*, const void*)> catch_runs_test;

void* on_catch_test(void* result, void* context, const void* test) {
  const void* info = catch_has_handles ? *static_cast<const void* const*>(test) : test;
  emit(protocol::TestEdge{true}, leading_string(catch_layout, info, 0));
  void* totals = catch_runs_test(result, context, test);
  emit(protocol::TestEdge{false}, leading_string(catch_layout, info, 0));
  return totals;
}

void hook_catch(const Image& image, const LibrarySymbols& symbols, StringLayout layout) {
  for (const char* name : {kCatch2RunTest, kCatch3RunTest}) {
    const AddressRange function = symbols.find(name);
    if (function.size == 0 || !is_at_rest(image) || !catch_image.take(image)) continue;
    catch_layout = layout;
    catch_has_handles = name == kCatch3RunTest;
    patch_entry(image, function, catch_runs_test.through(name, on_catch_test));
    return;
  }
}

}  // namespace

void hook_cpp_runners(const Image& image) {
  const auto exports = [&](const char* name) { return image.symbol(name) != nullptr; };
  if (image.map() != Image::first() && !exports(kRepeaterTable) && !exports(kCatch2RunTest) && !exports(kCatch3RunTest))
    return;
  const StringLayout layout = layout_in_possible_runner(image);
  if (layout == StringLayout::kUnknown) return;
  const LibrarySymbols symbols(image, true);
  hook_google_test(image, symbols, layout);
  hook_catch(image, symbols, layout);
}

}  // namespace heapscope::preload::test_runners

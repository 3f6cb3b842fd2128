#include "symbols/module_file.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <random>
#include <sstream>

#include "support/catch.h"
#include "support/recording.h"
#include "symbols/debug_collection.h"
#include "symbols/debug_info.h"
#include "symbols/demangle.h"
#include "symbols/range_index.h"

namespace heapscope::test {
namespace {

using symbols::ModuleFile;

const std::string kInlinedCalls =
    "orchard::(anonymous namespace)::prune calls.cpp:12; orchard::Tree<int>::grow calls.cpp:20; ";

struct CallsProgram {
  explicit CallsProgram(const std::string& build) {
    path = compile(scratch, source_path("tests/symbols/programs/calls.cpp"), build + " -O2 -fPIE -pie $SRC -o $OUT");
    std::istringstream(output_of({path})) >> in_template >> in_static_function;
  }

  void change(const std::string& line) const { output_of({"sh", "-ec", line}, {.folder = scratch.path()}); }
  ModuleFile open() const { return {Descriptor(::open(path.c_str(), O_RDONLY)), path, {{scratch / "debug"}}}; }

  Scratch scratch;
  std::string path;
  uint64_t in_template = 0;
  uint64_t in_static_function = 0;
};

std::string spell_calls(ModuleFile&& module, uint64_t address) {
  std::string text;
  for (const symbols::SourceLocation& call : module.locate(address)) {
    text += fmt::format("{} {}:{}; ", call.function, call.file.substr(call.file.rfind('/') + 1), call.line);
  }
  return text;
}

TEST_CASE("An address gets its inlined calls, with qualified names and lines") {
  const std::string build = GENERATE("g++ -g", "g++ -gdwarf-4", "g++ -g -gz", "g++ -g -flto", "g++ -g -gsplit-dwarf",
                                     "clang++ -g", "clang++ -gdwarf-4 -gz");
  INFO(build);
  const CallsProgram program(build);
  CHECK(spell_calls(program.open(), program.in_template) == kInlinedCalls);
  CHECK(spell_calls(program.open(), program.in_static_function) == "unexported calls.cpp:27; ");
}

TEST_CASE("A stripped program names only what its dynamic symbols cover") {
  const CallsProgram program("g++ -g -fno-ipa-sra -rdynamic");
  program.change("strip calls");
  CHECK(spell_calls(program.open(), program.in_template) == "orchard::Tree<int>::grow :0; ");
  CHECK(program.open().locate(program.in_static_function).empty());
  CHECK(program.open().find_symbol("counter")->size == sizeof(int));
  CHECK(!program.open().find_symbol("count"));
  CHECK(!program.open().find_symbol("printf"));
}

TEST_CASE("A separate debug file is found, and another build's is refused") {
  const bool has_id = GENERATE(true, false);
  const CallsProgram program(has_id ? "g++ -g -Wl,--build-id" : "g++ -g -Wl,--build-id=none");
  program.change("objcopy --only-keep-debug --compress-debug-sections=zstd calls calls.debug; strip calls");
  CHECK(!program.open().has_debug_info());

  if (const std::string id = program.open().build_id(); has_id) {
    program.change(fmt::format("install -D calls.debug debug/.build-id/{}/{}.debug", id.substr(0, 2), id.substr(2)));
    CHECK(spell_calls(program.open(), program.in_template) == kInlinedCalls);
    const symbols::DebugPlaces places{{program.scratch / "debug"}};
    CHECK(spell_calls({symbols::open_debug_file(id, places), "calls"}, program.in_template) == kInlinedCalls);
    program.change("rm -r debug");
  }
  program.change("objcopy --add-gnu-debuglink=calls.debug calls; mkdir .debug; mv calls.debug .debug");
  CHECK(spell_calls(program.open(), program.in_template) == kInlinedCalls);
  program.change("cp " + CallsProgram("clang++ -g").path + " .debug/calls.debug");
  CHECK(!program.open().has_debug_info());
}

TEST_CASE("A debug file is found where only the process sees it") {
  const CallsProgram program("g++ -g");
  program.change("objcopy --only-keep-debug calls calls.debug; objcopy -S --add-gnu-debuglink=calls.debug calls");
  program.change("install -D calls.debug container$(pwd -P)/calls.debug; rm calls.debug");
  CHECK(!program.open().has_debug_info());
  const symbols::DebugPlaces places{.root =
                                        std::make_shared<Descriptor>(open_for_reading(program.scratch / "container"))};
  const ModuleFile module(open_for_reading(program.path), program.path, places);
  CHECK(spell_calls(std::move(*module.reopen()), program.in_template) == kInlinedCalls);
}

TEST_CASE("What dwz moved to a shared file is found, also by its id alone") {
  const bool is_standard = GENERATE(false, true);
  const CallsProgram program("g++ -g");
  program.change(
      fmt::format("cp calls twin; dwz {} -m shared.debug -M shared.debug calls twin", is_standard ? "-5" : ""));
  REQUIRE(program.open().has_section(is_standard ? ".debug_sup" : ".gnu_debugaltlink"));
  CHECK(spell_calls(program.open(), program.in_template) == kInlinedCalls);
  if (is_standard) return;

  program.change("mkdir kept; mv shared.debug kept/any-name");
  const symbols::DebugCollection collection({program.scratch.path()});
  CHECK(spell_calls(std::move(*collection.find(program.open().build_id())), program.in_template) == kInlinedCalls);
}

TEST_CASE("Debug information is read however it was compressed, split or packed") {
  const auto [build, change] = GENERATE(table<std::string, std::string>({
      {"g++ -g", "objcopy --compress-debug-sections=zlib-gnu calls"},
      {"g++ -g -gz -gsplit-dwarf -fdebug-prefix-map=$PWD=.", "true"},
      {"g++ -g -gsplit-dwarf -fdebug-prefix-map=$PWD=/nonexistent", "true"},
      {"g++ -gdwarf-4 -gsplit-dwarf", "llvm-dwp *.dwo -o calls.dwp; rm *.dwo"},
      {"clang++ -g -gsplit-dwarf",
       "llvm-dwp *.dwo -o calls.dwp; rm *.dwo; objcopy --compress-debug-sections calls.dwp"},
  }));
  INFO(build << "; " << change);
  const CallsProgram program(build);
  program.change(change);
  CHECK(spell_calls(program.open(), program.in_template) == kInlinedCalls);
  CHECK(program.open().debug_info()->definitions().type_named("orchard::Tree<int>"));
}

TEST_CASE("A package of another build gives no names, and a damaged one no crash") {
  const CallsProgram program("g++ -gdwarf-4 -gsplit-dwarf"), other("g++ -gdwarf-4 -gsplit-dwarf -fno-inline");
  program.change(
      fmt::format("llvm-dwp *.dwo -o whole; rm *.dwo; llvm-dwp {}/*.dwo -o calls.dwp", other.scratch.path()));
  CHECK(program.open().locate(program.in_template).size() == 1);

  const symbols::ElfFile whole(open_for_reading(program.scratch / "whole"), "whole");
  const GElf_Shdr index = whole.section(".debug_cu_index")->header;
  std::mt19937 random(1);
  for (uint64_t offset = 0; offset < index.sh_size; ++offset) {
    std::string bytes = read_file(program.scratch / "whole");
    bytes[index.sh_offset + offset] = static_cast<char>(random());
    write_file(program.scratch / "calls.dwp", bytes);
    REQUIRE(program.open().locate(program.in_template).back().function == "orchard::Tree<int>::grow");
  }
}

TEST_CASE("The compressed symbols in a stripped program add to its dynamic ones") {
  const CallsProgram program("g++ -g -fno-ipa-sra -rdynamic");
  program.change(R"(objcopy --only-keep-debug calls whole; objcopy -S -w --keep-symbol='*unexported*' whole mini
                    xz mini; objcopy -S --add-section .gnu_debugdata=mini.xz calls)");
  CHECK(spell_calls(program.open(), program.in_static_function) == "unexported :0; ");
  CHECK(spell_calls(program.open(), program.in_template) == "orchard::Tree<int>::grow :0; ");
}

TEST_CASE("Types and variables are found by name and by address") {
  const CallsProgram program(GENERATE("g++ -g", "clang++ -g", "clang++ -g -gsimple-template-names"));
  ModuleFile module = program.open();
  const symbols::DefinitionIndex& definitions = module.debug_info()->definitions();
  CHECK(symbols::Scopes().own_name(definitions.type_named("orchard::Tree<int>")) == "Tree<int>");
  CHECK(!definitions.type_named("Tree<int>"));
  CHECK(definitions.variable_at(module.find_symbol("counter")->address).name() == "counter");
}

TEST_CASE("A file that is cut short, overwritten or not ELF gives no names") {
  const CallsProgram program("g++ -g");
  ModuleFile opened_before = program.open();
  REQUIRE(opened_before.debug_info());
  program.change("truncate -s 1000 calls");
  CHECK(opened_before.locate(program.in_template).empty());
  CHECK(program.open().locate(program.in_template).empty());
  program.change("echo text > calls");
  CHECK(program.open().segments().empty());
  CHECK(ModuleFile(Descriptor(), "missing").locate(1).empty());
}

TEST_CASE("Symbols are demangled without parameters, hashes and clones") {
  CHECK(symbols::demangle("_ZN7orchard4pickIiEEPT_l.isra.0") == "orchard::pick<int>");
  CHECK(symbols::demangle("_Znwm") == "operator new");
  CHECK(symbols::demangle("harvest.part.0") == "harvest");
  CHECK(symbols::demangle("_Zbroken") == "_Zbroken");
  CHECK(symbols::demangle("_ZN5alloc2rc11Rc$LT$T$GT$3new17h422e212e88642da0E.llvm.12") == "alloc::rc::Rc<T>::new");
  CHECK(symbols::demangle("_RNvNtCs1234_7orchard4tree4grow") == "orchard::tree::grow");
  CHECK(symbols::demangle_type("*N7orchard4TreeIiEE") == "orchard::Tree<int>");
}

TEST_CASE("A range index agrees with a search of all ranges") {
  std::mt19937 random(1);
  std::vector<std::pair<uint64_t, uint64_t>> ranges;
  symbols::RangeIndex<size_t> index;
  for (size_t count = 0; count < 200; ++count) {
    const uint64_t begin = random() % 5000;
    ranges.emplace_back(begin, begin + 1 + random() % (count % 20 == 0 ? 300 : 20));
    index.add(begin, ranges.back().second, count);
    for (int probe = 0; probe < 20; ++probe) {
      const uint64_t address = random() % 5400;
      std::optional<size_t> expected;
      for (size_t one = 0; one < ranges.size(); ++one) {
        const bool covers = ranges[one].first <= address && address < ranges[one].second;
        if (covers && (!expected || ranges[one].first >= ranges[*expected].first)) expected = one;
      }
      const size_t* found = index.find(address);
      REQUIRE((found ? std::optional(*found) : std::nullopt) == expected);
    }
  }
}

}  // namespace
}  // namespace heapscope::test

#include <fmt/core.h>

#include <string>

#include "python/interpreters.h"
#include "support/catch.h"
#include "support/command.h"

namespace heapscope::test {
namespace {

namespace abi = protocol::python;

// A C file that compiles only if the tables agree with a version's headers.
class HeaderClaims {
 public:
  void include(const std::string& header) { source_ += fmt::format("#include <internal/{}>\n", header); }
  void value(const std::string& expression, uint64_t value) {
    source_ += fmt::format("_Static_assert(({0}) == {1}, \"{0}\");\n", expression, value);
  }
  void offset(const std::string& type, const std::string& member, abi::Offset offset) {
    value(fmt::format("offsetof({}, {})", type, member), offset);
  }
  // For what is no constant in C, such as the place of a bit field. The optimiser has to find it true.
  void holds(const std::string& declarations, const std::string& condition) {
    source_ += fmt::format(
        "void wrong_{0}(void) __attribute__((error(\"{2}\")));\nvoid claim_{0}(void) {{ {1}; if (!({2})) wrong_{0}(); "
        "}}\n",
        ++functions_, declarations, condition);
  }
  const std::string& source() const { return source_; }

 private:
  std::string source_ = "#define Py_BUILD_CORE\n#define NDEBUG\n#include <Python.h>\n#include <stddef.h>\n";
  int functions_ = 0;
};

void claim_objects_in_frames(HeaderClaims& claims, const abi::Layout& layout) {
  claims.offset("PyObject", "ob_type", abi::kObjectType);
  claims.offset("PyVarObject", "ob_size", abi::kObjectSize);
  claims.offset("PyTypeObject", "tp_name", abi::kTypeName);
  claims.offset("PyTypeObject", "tp_basicsize", abi::kTypeBasicSize);
  claims.offset("PyTypeObject", "tp_dealloc", abi::kTypeDealloc);
  claims.value("Py_TPFLAGS_UNICODE_SUBCLASS", abi::kIsStringType);
  claims.offset("PyBytesObject", "ob_sval", abi::kBytesData);
  claims.offset("PyASCIIObject", "length", abi::kStringLength);
  claims.offset("PyASCIIObject", "state", abi::kStringState);
  claims.value("sizeof(PyASCIIObject)", layout.string.ascii_data);
  claims.value("sizeof(PyCompactUnicodeObject)", layout.string.compact_data);
  claims.offset("PyUnicodeObject", "data", layout.string.compact_data);
  const auto state_is = [&](const std::string& bit_field, uint8_t byte) {
    claims.holds("PyASCIIObject string = {.state." + bit_field + "}",
                 fmt::format("*(unsigned char*)&string.state == {}", byte));
  };
  state_is("compact = 1", abi::kStringIsCompact);
  state_is("ascii = 1", abi::kStringIsAscii);
  state_is("kind = 7", 0x1c);
  CHECK(abi::character_bytes(0x1c) == 7);
}

void claim_frames(HeaderClaims& claims, const abi::Layout& layout) {
  claims.include("pycore_runtime.h");
  claims.include("pycore_code.h");
  claims.include(layout.minor < 14 ? "pycore_frame.h" : "pycore_interpframe.h");
  if (layout.runtime.finalizing != abi::kAbsent) {
    claims.offset("_PyRuntimeState", "_finalizing", layout.runtime.finalizing);
  } else {
    claims.offset("_PyRuntimeState", "debug_offsets.free_threaded", abi::kRuntimeIsFreeThreaded);
    claims.offset("_PyRuntimeState", "debug_offsets.runtime_state.finalizing", abi::kRuntimeOffsetOfFinalizing);
  }
  claims.offset("PyThreadState", "thread_id", layout.thread.id);
  if (layout.thread.c_frame != abi::kAbsent) {
    claims.offset("PyThreadState", "cframe", layout.thread.c_frame);
    claims.offset("_PyCFrame", "current_frame", layout.thread.current_frame);
    claims.offset("_PyCFrame", "previous", layout.thread.previous_c_frame);
  } else {
    claims.offset("PyThreadState", "current_frame", layout.thread.current_frame);
  }

  const std::string frame = "_PyInterpreterFrame";
  claims.offset(frame, layout.minor < 13 ? "f_code" : "f_executable", layout.frame.code);
  claims.offset(frame, "previous", layout.frame.previous);
  claims.offset(frame, layout.minor < 13 ? "prev_instr" : "instr_ptr", layout.frame.instruction);
  claims.offset(frame, "owner", layout.frame.owner);
  claims.offset(frame, "localsplus", layout.frame.locals);
  claims.value("FRAME_OWNED_BY_FRAME_OBJECT + 1", abi::kOwnedByNativeStack);
  if (layout.frame.is_entry != abi::kAbsent) {
    claims.offset(frame, "is_entry", layout.frame.is_entry);
  } else {
    claims.value(layout.minor < 14 ? "FRAME_OWNED_BY_CSTACK" : "FRAME_OWNED_BY_INTERPRETER", abi::kOwnedByNativeStack);
  }
  claims.value(layout.minor < 14 ? "0" : "Py_TAG_REFCNT", layout.frame.tag_bits);

  claims.value("sizeof(_Py_CODEUNIT)", abi::kCodeUnitBytes);
  claims.offset("PyCodeObject", "co_firstlineno", layout.code.first_line);
  claims.offset("PyCodeObject", "co_localsplusnames", layout.code.local_names);
  claims.offset("PyCodeObject", "co_filename", layout.code.file);
  claims.offset("PyCodeObject", "co_qualname", layout.code.qualified_name);
  claims.offset("PyCodeObject", "co_linetable", layout.code.line_table);
  claims.offset("PyCodeObject", "_co_firsttraceable", layout.code.first_traceable);
  claims.offset("PyCodeObject", "co_code_adaptive", layout.code.instructions);
}

}  // namespace

TEST_CASE("Each table of layouts agrees with its version's headers") {
  const Scratch scratch;
  for (const std::string& python : all_pythons()) {
    CAPTURE(python);
    const std::string facts = output_of(
        {python, "-c", "import sys, sysconfig; print(sys.hexversion, sysconfig.get_path('include'), end='')"});
    const abi::Layout* layout = abi::layout_of(std::stoul(facts));
    REQUIRE(layout != nullptr);
    HeaderClaims claims;
    claim_frames(claims, *layout);
    claim_objects_in_frames(claims, *layout);
    const std::string headers = facts.substr(facts.find(' ') + 1);
    const Outcome compiled = run({"cc", "-O1", "-w", "-S", "-o", "/dev/null", "-I" + headers,
                                  "-I" + headers + "/internal", scratch.write("claims.c", claims.source())});
    INFO(compiled.error);
    CHECK(compiled.status == 0);
  }
}

TEST_CASE("Only releases of the known versions have a layout") {
  CHECK(abi::layout_of(0x030c04f0)->minor == 12);
  CHECK(abi::layout_of(0x030e00c1)->minor == 14);
  for (const uint64_t version : {0x030e00b2, 0x030a0df0, 0x030f00f0, 0x040b00f0})
    CHECK(abi::layout_of(version) == nullptr);
}

}  // namespace heapscope::test

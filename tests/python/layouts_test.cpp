#include <fmt/core.h>

#include <string>

#include "abi/python_objects.h"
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
  void offsets(const std::string& type, std::initializer_list<std::pair<const char*, size_t>> members) {
    for (const auto& [member, place] : members) offset(type, member, place);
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
  claims.include("pycore_frame.h");
  if (layout.minor >= 14) claims.include("pycore_interpframe.h");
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

void claim_types(HeaderClaims& claims, const abi::ObjectLayout& layout) {
  claims.include("pycore_gc.h");
  claims.include("pycore_object.h");
  claims.include("../structmember.h");
  claims.value("sizeof(PyObject)", abi::kObjectHeadSize);
  claims.value("sizeof(PyGC_Head)", abi::kCollectorHeadSize);
  claims.offsets("PyTypeObject", {{"tp_itemsize", abi::kTypeItemSize},
                                  {"tp_flags", abi::kTypeFlags},
                                  {"tp_traverse", abi::kTypeTraverse},
                                  {"tp_call", abi::kTypeCall},
                                  {"tp_clear", abi::kTypeClear},
                                  {"tp_weaklistoffset", abi::kTypeWeakListOffset},
                                  {"tp_methods", abi::kTypeMethods},
                                  {"tp_members", abi::kTypeMembers},
                                  {"tp_base", abi::kTypeBase},
                                  {"tp_dict", abi::kTypeDict},
                                  {"tp_dictoffset", abi::kTypeDictOffset},
                                  {"tp_init", abi::kTypeInit},
                                  {"tp_new", abi::kTypeNew},
                                  {"tp_bases", abi::kTypeBases},
                                  {"tp_mro", abi::kTypeMro},
                                  {"tp_subclasses", abi::kTypeSubclasses}});
  const size_t name = layout.heap_type_name;
  claims.offsets("PyHeapTypeObject", {{"ht_name", name},
                                      {"ht_slots", name + 8},
                                      {"ht_qualname", name + 16},
                                      {"ht_cached_keys", name + 24},
                                      {"ht_module", name + 32}});
  claims.value("Py_TPFLAGS_MANAGED_DICT", abi::kHasManagedDict);
  claims.value("Py_TPFLAGS_HEAPTYPE", abi::kIsHeapType);
  claims.value("Py_TPFLAGS_HAVE_GC", abi::kIsCollected);
  claims.value("Py_TPFLAGS_TYPE_SUBCLASS", abi::kIsMetaclass);
  if (layout.minor >= 12) claims.value("Py_TPFLAGS_MANAGED_WEAKREF", abi::kHasManagedWeakList);
  if (layout.minor >= 12) claims.value("-MANAGED_WEAKREF_OFFSET", abi::kManagedOtherBefore);
  if (layout.minor >= 13) claims.value("Py_TPFLAGS_INLINE_VALUES", abi::kHasInlineValues);
  if (layout.minor != 12)
    claims.value("-MANAGED_DICT_OFFSET * (MANAGED_DICT_OFFSET == -3 ? 8 : 1)", abi::kManagedDictBefore);
  using Member = abi::MemberDefinition;
  claims.offsets("PyMemberDef", {{"type", offsetof(Member, type)}, {"offset", offsetof(Member, offset)}});
  claims.value("sizeof(PyMemberDef)", sizeof(Member));
  claims.value("T_OBJECT", Member::kObject);
  claims.value("T_OBJECT_EX", Member::kObjectOrError);
  claims.offset("PyMethodDef", "ml_meth", abi::kMethodFunction);
}

void claim_objects(HeaderClaims& claims, const abi::ObjectLayout& layout) {
  using Keys = abi::DictKeys;
  claims.include("pycore_dict.h");
  claims.include("pycore_moduleobject.h");
  claims.offsets("PyDictObject",
                 {{"ma_used", abi::kObjectSize}, {"ma_keys", abi::kDictKeys}, {"ma_values", abi::kDictValues}});
  claims.offsets("PyDictKeysObject", {{"dk_log2_size", offsetof(Keys, log2_size)},
                                      {"dk_log2_index_bytes", offsetof(Keys, log2_index_bytes)},
                                      {"dk_kind", offsetof(Keys, kind)},
                                      {"dk_nentries", offsetof(Keys, entries)},
                                      {"dk_indices", sizeof(Keys)}});
  claims.value("DICT_KEYS_GENERAL", Keys::kGeneral);
  claims.value("DICT_KEYS_SPLIT", Keys::kSplit);
  claims.offset("PyDictValues", "values", layout.first_value);
  if (layout.minor >= 13) claims.offsets("PyDictValues", {{"capacity", 0}, {"valid", abi::kValuesAreValid}});
  claims.offset("PyTupleObject", "ob_item", layout.tuple_items);
  claims.offsets("PyListObject", {{"ob_item", abi::kListItems}, {"allocated", abi::kListItems + 8}});
  claims.offsets("PySetObject",
                 {{"mask", abi::kSetMask}, {"table", abi::kSetTable}, {"smalltable", abi::kSetSmallTable}});
  claims.value("sizeof(setentry)", abi::kSetEntrySize);
  claims.offsets("PyByteArrayObject", {{"ob_bytes", abi::kByteArrayBytes}, {"ob_start", abi::kByteArrayBytes + 8}});
  claims.offset("PyCellObject", "ob_ref", abi::kCellContents);
  claims.offset("PyModuleObject", "md_dict", abi::kModuleDict);
  claims.offset("PyMethodObject", "im_func", abi::kMethodOfFunction);
  claims.offset("PyCodeObject", "co_names", abi::kCodeNames);
  claims.offsets("PyFunctionObject", {{"func_globals", abi::kFunctionGlobals},
                                      {"func_name", abi::kFunctionName},
                                      {"func_qualname", abi::kFunctionQualifiedName},
                                      {"func_code", abi::kFunctionCode},
                                      {"func_defaults", abi::kFunctionDefaults},
                                      {"func_kwdefaults", abi::kFunctionKeywordDefaults},
                                      {"func_closure", abi::kFunctionClosure}});
  claims.offsets("PyWeakReference", {{"wr_object", abi::kWeakTarget},
                                     {"wr_callback", abi::kWeakCallback},
                                     {"wr_prev", abi::kWeakPrevious},
                                     {"wr_next", abi::kWeakNext}});
  claims.offset("PyMemoryViewObject", "mbuf", abi::kViewManager);
  claims.offsets("_PyManagedBufferObject",
                 {{"master.buf", abi::kManagerBuffer}, {"master.obj", abi::kManagerBuffer + 8}});
  claims.holds("PyASCIIObject string = {.state.interned = SSTATE_INTERNED_MORTAL}",
               fmt::format("(*(unsigned char*)&string.state & {}) == {}", abi::kStringInterning, abi::kInternedMortal));
}

void claim_threads(HeaderClaims& claims, const abi::ObjectLayout& layout) {
  claims.include("pycore_interp.h");
  if (layout.interpreter_threads != abi::kAbsent) {
    claims.offset("_PyRuntimeState", "interpreters.head", abi::kRuntimeInterpreters);
    claims.offsets("PyInterpreterState", {{"next", 0}, {"threads.head", layout.interpreter_threads}});
  } else {
    claims.offsets("_Py_DebugOffsets", {{"runtime_state.interpreters_head", abi::kRuntimeOffsetOfInterpreters},
                                        {"interpreter_state.next", abi::kRuntimeOffsetOfNextInterpreter},
                                        {"interpreter_state.threads_head", abi::kRuntimeOffsetOfThreads}});
  }
  claims.offsets("PyThreadState", {{"next", abi::kThreadNext},
                                   {"interp", abi::kThreadInterpreter},
                                   {"datastack_top", layout.thread_stack_top},
                                   {"datastack_limit", layout.thread_stack_top + 8}});
  claims.offsets("_PyInterpreterFrame", {{layout.minor < 12 ? "f_func" : "f_funcobj", layout.frame.function},
                                         {"f_locals", layout.frame.locals_mapping},
                                         {"frame_obj", layout.frame.frame_object},
                                         {layout.minor < 14 ? "stacktop" : "stackpointer", layout.frame.stack_top}});
  claims.offsets("PyFrameObject", {{"f_back", abi::kFrameObjectBack}, {"f_frame", abi::kFrameObjectFrame}});
  claims.offsets("PyGenObject", {{"gi_frame_state", layout.generator.state}, {"gi_iframe", layout.generator.frame}});
  claims.value("FRAME_CLEARED", abi::kGeneratorIsCleared);
  claims.value("FRAME_CREATED < 0 && FRAME_SUSPENDED < 0 && FRAME_EXECUTING == 0", 1);
}

void claim_arenas(HeaderClaims& claims) {
  using abi::Arena, abi::Pool;
  claims.include("pycore_obmalloc.h");
  claims.offsets("struct arena_object", {{"pool_address", offsetof(Arena, next_pool)},
                                         {"nfreepools", offsetof(Arena, free_pools)},
                                         {"ntotalpools", offsetof(Arena, pools)}});
  claims.offsets("struct pool_header", {{"ref.count", offsetof(Pool, live_blocks)},
                                        {"freeblock", offsetof(Pool, first_free)},
                                        {"szidx", offsetof(Pool, size_class)},
                                        {"nextoffset", offsetof(Pool, next_offset)},
                                        {"maxnextoffset", offsetof(Pool, last_offset)}});
  claims.value("sizeof(struct arena_object)", sizeof(Arena));
  claims.value("ARENA_SIZE", Arena::kSize);
  claims.value("INITIAL_ARENA_OBJECTS", Arena::kFewestInTable);
  claims.value("POOL_OVERHEAD", sizeof(Pool));
  claims.value("POOL_SIZE", Pool::kSize);
  claims.value("ALIGNMENT", Pool::kGrain);
  claims.value("SMALL_REQUEST_THRESHOLD", Pool::kLargestBlock);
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
    claim_types(claims, *abi::object_layout_of(*layout));
    claim_objects(claims, *abi::object_layout_of(*layout));
    claim_threads(claims, *abi::object_layout_of(*layout));
    // The headers of 3.11 lack pymalloc's structures. Each pool is checked as it is read.
    if (layout->minor >= 12) claim_arenas(claims);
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

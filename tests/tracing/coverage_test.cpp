#include <elf.h>
#include <sys/stat.h>

#include <nlohmann/json.hpp>

#include "common/entry_point_names.h"
#include "support/catch.h"
#include "support/machine.h"
#include "tracing/stages.h"

// What the library cannot record still runs, and is named.
namespace heapscope::test {
namespace {

std::string not_seen_in(const Recording& recording) { return recording.ask("summary")["not_seen"].dump(); }

TEST_CASE("a program of another C library runs untraced as a descendant, and record refuses it by name") {
  const Scratch scratch;
  const std::string program =
      compile(scratch, scratch.write("other.c", "int main(void) { return 5; }"), "musl-gcc $SRC -o $OUT");
  const std::string script = scratch.write("script", "#! " + program + " option\n");
  chmod(script.c_str(), 0700);
  const std::string by_descriptor = "import os, sys; os.execve(os.open(sys.argv[1], os.O_PATH), ['other'], os.environ)";
  const Recording recording =
      record(scratch, {"sh", "-c", R"($0; echo $?; $1; echo $?; /usr/bin/python3 -Sc "$2" $0; echo $?)", program,
                       script, by_descriptor});
  CHECK(recording.outcome.output == "5\n5\n5\n");
  check_says(not_seen_in(recording), "a C library other than glibc");
  check_refused(record(scratch, {program}).outcome, "uses musl");
}

TEST_CASE("record refuses a program whose loader lacks the version that the library needs") {
  const Scratch scratch;
  std::string loader = read_file(loader_path());
  loader.replace(loader.find("GLIBC_2.35"), 10, "GLIBC_2.31");
  const std::string program = compile(scratch, scratch.write("old.c", "int main(void) {}"),
                                      "cc $SRC -o $OUT -Wl,--dynamic-linker=" + scratch.write("loader", loader));
  check_refused(record(scratch, {program}).outcome, "a glibc older than 2.35");
}

TEST_CASE("an image that is prelinked and has a read-only dynamic section, like gVisor's vDSO, does no harm") {
  const Scratch scratch;
  const std::string path = compile(scratch, scratch.write("high.c", "int unused(void) { return 0; }"),
                                   "cc -shared -nostdlib -Wl,-Ttext-segment=0xffffffffff700000 $SRC -o $OUT");
  std::string image = read_file(path);
  const auto* header = reinterpret_cast<const Elf64_Ehdr*>(image.data());
  for (Elf64_Phdr& segment : std::span(reinterpret_cast<Elf64_Phdr*>(&image[header->e_phoff]), header->e_phnum)) {
    if (segment.p_type == PT_DYNAMIC) segment.p_flags = PF_R;
  }
  write_file(path, image);
  const Recording recording = record(scratch, {"env", "LD_PRELOAD=" + path, stages(), "leak"});
  CHECK(recording.outcome.status == 0);
  CHECK(recording.ask("leaks")["leaked_bytes"] == 1234);
}

TEST_CASE("a program without the address space for its rings runs, and its trace says what is missing") {
  const Scratch scratch;
  const Recording recording = record(scratch, {"sh", "-c", "(ulimit -v 9000; ulimit -f 0; exec sh -c 'exit 7')"});
  CHECK(recording.outcome.status == 7);
  check_says(not_seen_in(recording), "no memory");
}

TEST_CASE("dlmopen, and glibc's allocator beside another, are named and leave the trace incomplete") {
  const Scratch scratch;
  const auto check = [&](const std::string& body, const std::string& libraries, const std::string& cause) {
    const std::string source = scratch.write(
        cause + ".c", "#define _GNU_SOURCE\n#include <dlfcn.h>\nvoid* __libc_malloc(long);\nint main(void) { return !" +
                          body + "; }");
    const Recording recording = record(scratch, {compile(scratch, source, "cc $SRC -o $OUT " + libraries)});
    CHECK(recording.outcome.status == 0);
    check_says(not_seen_in(recording), cause);
    CHECK(recording.ask("summary")["complete"] == false);
  };
  // The plugin is found by the program's RUNPATH.
  compile(scratch, scratch.write("plugin.c", "int plugin;"),
          "cc -shared $SRC -o $OUT && cp $OUT " + scratch / "libplugin.so");
  check(R"(dlmopen(LM_ID_NEWLM, "libplugin.so", RTLD_NOW))", "-Wl,-rpath," + scratch.path(), "dlmopen");
  check("__libc_malloc(100)", "-Wl,--no-as-needed -ljemalloc", "__libc_malloc");
}

TEST_CASE("an allocator's entry points are known by their names") {
  const auto shape_of = [](std::string_view name) {
    const auto parsed = protocol::parse_entry_point(name);
    return parsed ? (parsed->takes_heap ? "-" : "") + std::string(parsed->verb->shape) : "none";
  };
  CHECK(shape_of("mi_theap_zalloc_aligned") == "-s");
  CHECK(shape_of("mi_heap_recalloc_aligned_at") == "-pns");
  CHECK(shape_of("mi_urealloc") == "ps");
  CHECK(shape_of("mi_new_reallocn") == "pns");
  CHECK(shape_of("mi_free_small_local_nonnull") == "p");
  CHECK(shape_of("tc_free_aligned_sized") == "p");
  CHECK(shape_of("tc_new_nothrow") == "s");
  CHECK(shape_of("strndup") == "t");
  for (const char* other :
       {"mi_malloc_size", "mi_usable_size", "tc_malloc_stats", "mi_heap_new", "mi_heap_delete", "mi_heap_new_in_arena",
        "mi_heap_free", "mi_delete", "tc_set_new_mode", "nallocx", "expand", "freeaddrinfo", "free_list"}) {
    CAPTURE(other);
    CHECK(shape_of(other) == "none");
  }
}

}  // namespace
}  // namespace heapscope::test

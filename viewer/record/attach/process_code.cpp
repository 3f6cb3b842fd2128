#include "record/attach/process_code.h"

#include <elfutils/libdwfl.h>
#include <fcntl.h>

#include "names/known_code.h"
#include "platform/glibc/libraries.h"
#include "platform/native/machine.h"
#include "platform/native/system_calls.h"
#include "process/live_memory.h"
#include "process/proc_files.h"
#include "process/ptrace_permission.h"
#include "support/error.h"

namespace heapscope::record {
namespace {

using Owner = ProcessCode::Owner;

// Through the process's own root, which differs in a container.
int open_mapped_file(Dwfl_Module* module, void** pid, const char* name, Dwarf_Addr base, char** file_name, Elf** elf) {
  if (name[0] != '/' || std::string_view(name).ends_with(" (deleted)")) {
    return dwfl_linux_proc_find_elf(module, pid, name, base, file_name, elf);
  }
  const std::string path = fmt::format("/proc/{}/root{}", *static_cast<int*>(*pid), name);
  return open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

int no_debug_file(Dwfl_Module*, void**, const char*, Dwarf_Addr, const char*, const char*, GElf_Word, char**) {
  return -1;
}

constexpr Dwfl_Callbacks kMappedFiles = {.find_elf = open_mapped_file, .find_debuginfo = no_debug_file};

uint64_t exported_function(Dwfl_Module* module, std::string_view wanted) {
  for (int index = dwfl_module_getsymtab(module) - 1; index > 0; --index) {
    GElf_Sym symbol;
    GElf_Addr address = 0;
    const char* name = dwfl_module_getsym_info(module, index, &symbol, &address, nullptr, nullptr, nullptr);
    if (name != nullptr && name == wanted && symbol.st_shndx != SHN_UNDEF &&
        GELF_ST_BIND(symbol.st_info) != STB_LOCAL) {
      return address;
    }
  }
  return 0;
}

// Not every processor's kernel gives this code unwind information.
bool returns_from_signal(int tid, uint64_t address) {
  std::string code(platform::kSignalReturn.size(), '\0');
  process::read_memory(tid, address, std::as_writable_bytes(std::span(code)));
  return code == platform::kSignalReturn;
}

}  // namespace

ProcessCode::ProcessCode(int pid)
    : pid_(process::running_thread_of(pid)), session_(dwfl_begin(&kMappedFiles), dwfl_end) {
  if (dwfl_linux_proc_report(session_.get(), pid_) != 0) throw Error("{}", process::why_ptrace_is_refused(pid));
  dwfl_report_end(session_.get(), nullptr, nullptr);
  struct Listing {
    ProcessCode& code;
    std::string executable;
    bool uses_musl = false;
  } listing = {*this, process::executable_of(pid_)};
  const auto note_module = [](Dwfl_Module* module, void** own_data, const char* path, Dwarf_Addr, void* argument) {
    auto& [code, executable, uses_musl] = *static_cast<Listing*>(argument);
    *own_data = &code.pid_;
    if (path == executable) code.executable_ = module;
    if (platform::glibc::is_loader(path)) code.owners_[module] = Owner::kLoader;
    if (platform::glibc::is_libc(path)) code.owners_[code.libc_ = module] = Owner::kLibc;
    if (platform::glibc::is_libpthread(path)) code.owners_[module] = Owner::kLibc;
    uses_musl |= platform::glibc::is_musl(path);
    if (names::is_file_of(names::Library::kHeapscope, path)) code.owners_[code.tracer_ = module] = Owner::kTracer;
    return int{DWARF_CB_OK};
  };
  dwfl_getmodules(session_.get(), note_module, &listing, 0);
  if (libc_ == nullptr && listing.uses_musl) throw Error("it uses musl, and heapscope traces only programs of glibc");
  if (libc_ == nullptr) throw Error("it does not use glibc as a shared library");
  if (dwfl_linux_proc_attach(session_.get(), pid_, true) != 0)
    throw Error("cannot read its stacks: {}", dwfl_errmsg(-1));
}

bool ProcessCode::exports(Owner library, std::string_view symbol) const {
  return has(library) && exported_function(module_of(library), symbol) != 0;
}

uint64_t ProcessCode::address_of(Owner library, std::string_view symbol) const {
  const uint64_t address = has(library) ? exported_function(module_of(library), symbol) : 0;
  if (address != 0) return address;
  throw Error("its {} has no {}", library == Owner::kLibc ? "C library" : "libheapscope.so", symbol);
}

Range ProcessCode::range_of(Owner library) const {
  Dwarf_Addr begin = 0, end = 0;
  dwfl_module_info(module_of(library), nullptr, &begin, &end, nullptr, nullptr, nullptr, nullptr);
  return {begin, end};
}

bool ProcessCode::executable_has_malloc() const {
  return executable_ != nullptr && exported_function(executable_, "malloc") != 0;
}

ProcessCode::Frame ProcessCode::describe(uint64_t address, bool is_interrupted) {
  Dwfl_Module* module = dwfl_addrmodule(session_.get(), address);
  const auto [owner, is_new] = owners_.try_emplace(module, Owner::kProgram);
  if (is_new && module != nullptr && exported_function(module, "malloc") != 0) owner->second = Owner::kAllocator;
  if (owner->second != Owner::kLibc) return {owner->second, "", is_interrupted};
  const auto [function, is_unnamed] = functions_.try_emplace(address);
  if (is_unnamed) {
    GElf_Off offset = 0;
    GElf_Sym symbol;
    const char* name = dwfl_module_addrinfo(module, address, &offset, &symbol, nullptr, nullptr, nullptr);
    if (name != nullptr && offset < symbol.st_size) function->second = name;
  }
  return {Owner::kLibc, function->second, is_interrupted};
}

std::vector<ProcessCode::Frame> ProcessCode::stack_of(int stopped_tid) {
  struct Walk {
    ProcessCode& code;
    std::vector<Frame> frames;
  } walk = {*this};
  const auto add_frame = [](Dwfl_Frame* frame, void* argument) {
    constexpr size_t kDeepest = 4096;
    auto& [code, frames] = *static_cast<Walk*>(argument);
    Dwarf_Addr address = 0;
    bool is_exact = false;  // and no return address
    if (frames.size() == kDeepest || !dwfl_frame_pc(frame, &address, &is_exact)) return int{DWARF_CB_ABORT};
    address = platform::without_signature(address);
    const bool is_in_handler = (is_exact && !frames.empty()) || returns_from_signal(code.pid_, address);
    frames.push_back(code.describe(address - (is_exact ? 0 : 1), is_in_handler));
    return int{DWARF_CB_OK};
  };
  dwfl_getthread_frames(session_.get(), stopped_tid, add_frame, &walk);
  return std::move(walk.frames);
}

}  // namespace heapscope::record

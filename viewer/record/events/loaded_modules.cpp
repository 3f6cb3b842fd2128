#include "record/events/loaded_modules.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "platform/glibc/libraries.h"
#include "process/cached_memory.h"
#include "process/namespaces.h"
#include "process/proc_files.h"
#include "record/events/mapped_file.h"
#include "record/events/patch_plan.h"
#include "symbols/swift_demangler.h"

namespace heapscope::record {
namespace {

constexpr const char* kOwnExecutable = "/proc/self/exe";

// Through the process's own root and folder, which differ in a container or after chdir.
std::string path_from_outside(int tid, const std::string& path) {
  constexpr std::string_view kSelf = "/proc/self/";
  if (path.starts_with(kSelf)) return fmt::format("/proc/{}/{}", tid, path.substr(kSelf.size()));
  return fmt::format("/proc/{}/{}/{}", tid, path.starts_with('/') ? "root" : "cwd", path);
}

// For a program that was started as the loader's argument, the kernel takes the loader for the executable.
std::string program_path(int pid, uint64_t dynamic_section) {
  if (!std::filesystem::path(process::executable_of(pid)).filename().native().starts_with("ld-")) return kOwnExecutable;
  const std::vector<process::Mapping> mappings = process::parse_mappings(process::read_proc_file(pid, "maps"));
  const auto holder = std::find_if(mappings.begin(), mappings.end(),
                                   [&](const auto& each) { return each.range.contains(dynamic_section); });
  return holder != mappings.end() ? holder->name : "";
}

}  // namespace

trace::ModuleId LoadedModules::open_module(const protocol::ModuleLoad& event, std::string path) {
  const bool is_program = event.role == protocol::ModuleRole::kProgram;
  if (is_program) path = program_path(pid_, event.dynamic_section);
  if (path.find('/') == std::string::npos && path.starts_with("linux-vdso")) return all_.add_module({}, path);

  if (Descriptor root = debug_places_.root ? Descriptor() : process::open_foreign_root(pid_)) {
    debug_places_.root = std::make_shared<Descriptor>(std::move(root));
  }
  Descriptor file = open_for_reading(path_from_outside(pid_, path));
  if (!file) file = open_for_reading(path_from_outside(process::running_thread_of(pid_), path));
  // A process that is closed to us, as after it changed its user, most likely shares our files.
  if (!file && is_program) path = process::arguments_of(pid_).empty() ? "" : process::arguments_of(pid_).front();
  if (!file && path.starts_with('/') && !path.starts_with("/proc/")) file = open_for_reading(path);

  // The kernel's link to the executable always leads to the mapped file.
  if (path != kOwnExecutable) {
    MappedFile mapped = find_mapped_file(pid_, event.bias, event.dynamic_section, std::move(file));
    file = std::move(mapped.file);
    if (mapped.has_only_headers) {
      notes_.push_back(
          path +
          " was replaced or removed after it was loaded, so only a debug file of that build can name its functions");
      return all_.add_module(std::move(file), path, debug_places_);
    }
  }

  if (file && (is_program || !path.starts_with('/'))) {
    std::error_code unreadable;
    path = std::filesystem::read_symlink(fmt::format("/proc/self/fd/{}", file.get()), unreadable);
  }
  return all_.add_module(std::move(file), path, debug_places_);
}

symbols::PerfMap::Writer LoadedModules::as_writer_of_perf_map() const {
  const std::vector<int64_t> pids = process::status_numbers(pid_, "NSpid"),
                             users = process::status_numbers(pid_, "Uid");
  timespec uptime = {};
  clock_gettime(CLOCK_BOOTTIME, &uptime);
  const uint64_t ticks = process::task_status(pid_).value_or(process::TaskStatus{}).start_ticks;
  const time_t age = uptime.tv_sec - static_cast<time_t>(ticks) / sysconf(_SC_CLK_TCK);
  // The slack allows for three clock readings that were each rounded down to a second.
  constexpr time_t kRounding = 2;
  return {pids.empty() ? pid_ : static_cast<int>(pids.back()),
          users.empty() ? geteuid() : static_cast<uid_t>(users.back()), time(nullptr) - age - kRounding,
          debug_places_.root};
}

trace::ModuleId LoadedModules::load(const protocol::ModuleLoad& event, std::string_view path) {
  if (event.role == protocol::ModuleRole::kGeneratedCode) return all_.add_generated_code(as_writer_of_perf_map());
  const bool is_known = event.id != 0 && event.id < all_.files().size();
  const trace::ModuleId id = is_known ? event.id : open_module(event, std::string(path));
  if (id != 0 && !is_known) symbols::offer_swift_runtime(all_.files()[id]->path());
  if (id != 0) by_index_[event.index] = {id, all_.files()[id], event.bias};
  if (event.role == protocol::ModuleRole::kAllocator) allocator_ = id;
  return id;
}

// Each of the allocators has thread-local caches. A build may start its compiler thousands of times, so plans are kept.
void LoadedModules::plan_patches(trace::ModuleId id, protocol::ProcessHeader& header) {
  if (id == 0 || all_.files()[id]->tls_size() == 0) return;
  const symbols::ModuleFile& executable = *all_.files()[id];
  static std::map<const symbols::ModuleFile*, linked::PatchPlan> plans;
  const auto [plan, is_new] = plans.try_emplace(&executable);
  if (is_new) plan->second = linked::plan_patches(*executable.reopen());
  linked_allocator_ = plan->second.allocator;
  linked::publish(plan->second, protocol::linked_allocator_in(header));
  if (plan->second.replaces_malloc) home_of_malloc_ = id;
}

std::string LoadedModules::allocator_name() const {
  if (!linked_allocator_.empty()) return linked_allocator_;
  return allocator_ != 0 ? snapshot::allocator_name_of(all_.files()[allocator_]->path()) : "";
}

bool LoadedModules::uses_glibc_malloc() const {
  return linked_allocator_.empty() && allocator_ != 0 && platform::glibc::is_libc(all_.files()[allocator_]->path());
}

void LoadedModules::describe(snapshot::StoppedProcess& process) const {
  for (const auto& [index, module] : by_index_) process.modules.push_back(module);
  process.allocator_module = home_of_malloc_ != 0 ? home_of_malloc_ : allocator_;
}

}  // namespace heapscope::record

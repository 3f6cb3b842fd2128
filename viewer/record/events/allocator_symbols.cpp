#include "record/events/allocator_symbols.h"

#include <algorithm>
#include <map>

#include "common/entry_point_names.h"
#include "support/error.h"
#include "support/text.h"

namespace heapscope::record::linked {
namespace {

using symbols::Symbol;

// Link-time optimisation renames a local function, and leaves it as it is otherwise.
std::string_view source_name_of(std::string_view symbol) {
  return symbol.substr(0, std::min(symbol.find(".llvm."), symbol.find(".lto_priv.")));
}

Range range_of(const Symbol& symbol) { return {symbol.address, symbol.address + symbol.size}; }

// The symbols that may be an allocator's, which are few of a large program's.
class AllocatorSymbols {
 public:
  explicit AllocatorSymbols(symbols::ModuleFile& executable) {
    const auto is_wanted = [](std::string_view name) {
      if (name.starts_with("_ZN")) return name.starts_with("_ZN8tcmalloc");
      if (name.starts_with("_R")) return false;
      return name.starts_with("mi_") || name.starts_with("_mi_") || name.starts_with("tc_") ||
             name.starts_with("_Zn") || name.starts_with("_Zd") ||
             contains_any(name,
                          {"alloc", "free", "memalign", "dup", "mallctl", "handleOOM", "tsd_cleanup", "thread_entry"});
    };
    for (const Symbol& symbol : executable.find_symbols(is_wanted)) {
      const bool is_cold = symbol.name.ends_with(".cold");
      const std::string_view name = is_cold ? symbol.name.substr(0, symbol.name.rfind('.')) : symbol.name;
      (is_cold ? cold_parts_ : by_name_).emplace(source_name_of(name), symbol);
    }
  }

  const std::multimap<std::string_view, Symbol>& all() const { return by_name_; }

  const Symbol* find(std::string_view name) const {
    const auto [first, end] = by_name_.equal_range(name);
    if (std::any_of(first, end,
                    [&one = first](const auto& each) { return each.second.address != one->second.address; })) {
      throw Error("it has two functions named {}", name);
    }
    return first != end ? &first->second : nullptr;
  }

  uint64_t address_of(std::string_view name) const { return find(name) != nullptr ? find(name)->address : 0; }

  std::optional<Range> cold_part_of(std::string_view name) const {
    const auto found = cold_parts_.find(name);
    return found != cold_parts_.end() ? std::optional(range_of(found->second)) : std::nullopt;
  }

 private:
  std::multimap<std::string_view, Symbol> by_name_, cold_parts_;
};

// Gathers one allocator. A name without a prefix could be any function of the program, so only the standard ones count,
// and those only where the symbols show that the allocator defines them.
class Gatherer {
 public:
  Gatherer(const AllocatorSymbols& symbols, std::string_view name) : symbols_(symbols), allocator_{name} {}

  void add(std::string_view name, EntryPoint entry) {
    const Symbol* symbol = symbols_.find(name);
    if (symbol == nullptr) return;
    EntryPoint* known = entry_at(symbol->address);
    if (known == nullptr) {
      known = &allocator_.entry_points.emplace_back(entry);
      known->name = symbol->name;
      known->code = range_of(*symbol);
    }
    known->runs_new_handler |= entry.runs_new_handler;
    if (!known->cold_code) known->cold_code = symbols_.cold_part_of(name);
  }

  // `like` is a name that the grammar knows.
  void add_like(std::string_view name, std::string_view like) {
    const std::optional<protocol::EntryPointName> parsed = protocol::parse_entry_point(like);
    if (!parsed) return;
    const bool is_new = !parsed->verb->unthrowing.empty();
    // A function that both resizes and runs the new handler is seen where it calls the plain realloc.
    if (is_new && parsed->verb->shape.starts_with('p')) return;
    add(name, {.shape = parsed->verb->shape, .takes_heap = parsed->takes_heap, .runs_new_handler = is_new});
  }

  void add_prefixed(std::string_view prefix) {
    for (const auto& [name, symbol] : symbols_.all()) {
      if (name.starts_with(prefix)) add_like(name, name);
    }
  }

  void add_standard(const std::string& prefix, std::string_view suffix = "") {
    for (const std::string word : {"malloc", "calloc", "realloc", "reallocarray", "posix_memalign", "aligned_alloc",
                                   "memalign", "valloc", "pvalloc", "free", "free_sized", "free_aligned_sized",
                                   "mallocx", "rallocx", "xallocx", "dallocx", "sdallocx"}) {
      add_like(fmt::format("{}{}{}", prefix, word, suffix), "tc_" + word);
    }
  }

  void add_operators() {
    for (const std::string_view rest : {"", "RKSt9nothrow_t", "St11align_val_t", "St11align_val_tRKSt9nothrow_t"}) {
      for (const char* kind : {"_Znwm", "_Znam"}) add_like(fmt::format("{}{}", kind, rest), "tc_new");
      for (const char* kind : {"_ZdlPv", "_ZdaPv", "_ZdlPvm", "_ZdaPvm"}) {
        add_like(fmt::format("{}{}", kind, rest), "tc_delete");
      }
    }
  }

  // The allocator defines all of the standard names or none, and at least the first of each kind as an alias.
  void add_standard_if_aliased(std::initializer_list<std::string> more = {}) {
    if (entry_at(symbols_.address_of("_Znwm")) != nullptr) add_operators();
    if (entry_at(symbols_.address_of("malloc")) == nullptr) return;
    for (const char* prefix : {"", "__", "__libc_"}) {
      add_standard(prefix);
      for (const std::string& word : more) add_like(prefix + word, word);
    }
  }

  // Functions that return no block, but under which the allocator may map memory.
  void add_other_ways_in(std::initializer_list<std::string> names) {
    for (const std::string& name : names) add(name, {});
  }

  Allocator finish(std::string_view usable_size) && {
    allocator_.usable_size = symbols_.address_of(usable_size);
    allocator_.replaces_malloc = entry_at(symbols_.address_of("malloc")) != nullptr;
    return std::move(allocator_);
  }

 private:
  EntryPoint* entry_at(uint64_t address) {
    const auto found = std::ranges::find(allocator_.entry_points, address, [](auto& each) { return each.code.begin; });
    return found != allocator_.entry_points.end() ? &*found : nullptr;
  }

  const AllocatorSymbols& symbols_;
  Allocator allocator_;
};

// Its public names have a prefix that is chosen when it is built, such as "je_" or Rust's "_rjem_".
Allocator gather_jemalloc(const AllocatorSymbols& symbols, const std::string& prefix) {
  Gatherer gatherer(symbols, "jemalloc");
  gatherer.add_standard(prefix);
  gatherer.add_standard(prefix, "_with_usize");                              // Redis adds these
  if (symbols.find("_ZL9handleOOMmb") != nullptr) gatherer.add_operators();  // a helper of its own operators
  gatherer.add_other_ways_in({prefix + "mallctl", prefix + "mallctlbymib", "jemalloc_constructor",
                              "background_thread_entry", "tsd_cleanup", "je_tsd_cleanup", prefix + "je_tsd_cleanup"});
  Allocator allocator = std::move(gatherer).finish(prefix + "malloc_usable_size");
  allocator.own_names = {"je_", prefix.empty() ? "je_" : prefix, "sdallocx", "_Z13fallback_impl",
                         "_Z15fallbackNewImpl"};
  for (const std::string& hidden : {std::string(), std::string("je_"), prefix + "je_"}) {
    for (const char* name : {"malloc_default", "free_default", "sdallocx_default"}) {
      if (const uint64_t address = symbols.address_of(hidden + name)) allocator.slow_paths.push_back(address);
    }
  }
  return allocator;
}

Allocator gather_tcmalloc(const AllocatorSymbols& symbols) {
  Gatherer gatherer(symbols, "tcmalloc");
  gatherer.add_prefixed("tc_");
  gatherer.add_standard_if_aliased();
  Allocator allocator = std::move(gatherer).finish("tc_malloc_size");
  if (const Symbol* lists = symbols.find("_ZN8tcmalloc6Static14central_cache_E")) {
    allocator.free_lists = range_of(*lists);
  }
  return allocator;
}

Allocator gather_mimalloc(const AllocatorSymbols& symbols) {
  Gatherer gatherer(symbols, "mimalloc");
  gatherer.add_prefixed("mi_");
  gatherer.add_standard_if_aliased({"cfree", "vfree", "reallocf", "reallocarr", "strdup", "strndup"});
  if (const uint64_t visit = symbols.address_of("mi_heap_visit_blocks")) {
    gatherer.add("mi_heap_destroy", {.shape = protocol::kDestroysHeap, .visit_blocks = visit});
  }
  gatherer.add_other_ways_in({"mi_process_init", "_mi_process_init", "mi_process_load", "_mi_process_load",
                              "mi_process_attach", "_mi_auto_process_init", "mi_thread_init", "mi_heap_new",
                              "mi_heap_new_ex", "mi_heap_new_in_arena", "mi_reserve_os_memory",
                              "mi_reserve_os_memory_ex", "mi_reserve_huge_os_pages_at",
                              "mi_reserve_huge_os_pages_interleave"});
  Allocator allocator = std::move(gatherer).finish("mi_usable_size");
  allocator.own_names = {"mi_", "_mi_", "_aligned_malloc"};
  for (const auto& [name, symbol] : symbols.all()) {
    const bool is_own = name.starts_with("mi_") || name.starts_with("_mi_");
    if (is_own && contains_any(name, {"malloc_generic", "free_generic"}))
      allocator.slow_paths.push_back(symbol.address);
  }
  return allocator;
}

}  // namespace

// jemalloc and mimalloc are known by names that they do not export: they cannot be traced without others of that kind.
std::vector<Allocator> find_allocators(symbols::ModuleFile& executable) {
  const AllocatorSymbols symbols(executable);
  std::vector<Allocator> found;
  for (const auto& [name, symbol] : symbols.all()) {
    constexpr std::string_view kVariable = "malloc_message";
    if (!name.ends_with(kVariable) || symbols.find("jemalloc_constructor") == nullptr) continue;
    const std::string prefix(name.substr(0, name.size() - kVariable.size()));
    if (symbols.find(prefix + "malloc") != nullptr || symbols.find(prefix + "mallocx") != nullptr) {
      found.push_back(gather_jemalloc(symbols, prefix));
    }
  }
  if (symbols.find("tc_malloc") != nullptr) found.push_back(gather_tcmalloc(symbols));
  if (symbols.find("_mi_malloc_generic") != nullptr) found.push_back(gather_mimalloc(symbols));
  return found;
}

}  // namespace heapscope::record::linked
